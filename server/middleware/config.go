package middleware

import (
	"context"
	"fmt"
	"math"
	"unsafe"

	"github.com/puzpuzpuz/xsync/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
)

// ValidateConfig tells a sandbox policy's author what is wrong with its config.
func (s *Service) ValidateConfig(_ context.Context, request *pb.ValidateConfigRequest) (*pb.ValidateConfigResponse, error) {
	if _, err := runOf(request.GetConfig()); err != nil {
		return &pb.ValidateConfigResponse{Reason: err.Error()}, nil //nolint:nilerr // the fault is the answer
	}
	return &pb.ValidateConfigResponse{Valid: true}, nil
}

// runOf reads the middleware's config, which names the run that a sandbox is.
func runOf(config *structpb.Struct) (run pipeline.Run, err error) {
	for key, value := range config.GetFields() {
		text, isText := value.GetKind().(*structpb.Value_StringValue)
		switch {
		case key == "version":
			number, isNumber := value.GetKind().(*structpb.Value_NumberValue)
			if !isNumber || number.NumberValue != math.Trunc(number.NumberValue) || number.NumberValue < 0 || number.NumberValue > 1<<53 {
				return pipeline.Run{}, fmt.Errorf("config key %q must be a whole number, 0 or more", key)
			}
			run.Version = int64(number.NumberValue)
		case key != "namespace" && key != "agent" && key != "act":
			return pipeline.Run{}, fmt.Errorf("unknown config key %.64q; the keys are namespace, agent, version and act", key)
		case !isText:
			return pipeline.Run{}, fmt.Errorf("config key %q must be a string", key)
		case key == "namespace":
			run.Namespace = text.StringValue
		case key == "agent":
			run.Agent = text.StringValue
		default:
			run.Act = text.StringValue
		}
	}
	return run, nil
}

// configCache maps encoded configs to decoded ones, which nobody changes.
type configCache struct {
	byEncoding *xsync.Map[string, *structpb.Struct]
}

const (
	maxConfigBytes       = 64 << 10
	maxCachedConfigBytes = 512
	maxCachedConfigs     = 8192
)

var emptyConfig = new(structpb.Struct)

// shallow decodes what holds a config. A valid one is flat, and the default limit
// on nesting would let an invalid one take megabytes of stack.
var shallow = proto.UnmarshalOptions{RecursionLimit: 64}

func newConfigCache() configCache { return configCache{xsync.NewMap[string, *structpb.Struct]()} }

// parse returns nil for a config that is too large or malformed.
func (c configCache) parse(encoded []byte) *structpb.Struct {
	if len(encoded) == 0 {
		return emptyConfig
	}
	if config, ok := c.byEncoding.Load(unsafe.String(&encoded[0], len(encoded))); ok {
		return config
	}
	config := new(structpb.Struct)
	if len(encoded) > maxConfigBytes || shallow.Unmarshal(encoded, config) != nil {
		return nil
	}
	if _, err := runOf(config); err == nil && len(encoded) <= maxCachedConfigBytes {
		if c.byEncoding.Size() >= maxCachedConfigs {
			c.byEncoding.Clear()
		}
		c.byEncoding.Store(string(encoded), config)
	}
	return config
}
