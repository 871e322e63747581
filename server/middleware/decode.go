package middleware

import (
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
)

// Field numbers of HttpRequestEvaluation and RequestContext.
const (
	contextField   = 2
	configField    = 3
	headersField   = 5
	bodyField      = 6
	sandboxIDField = 2
)

// These are far above what OpenShell sends. They bound what decoding can allocate.
const (
	maxHeaders       = 1024
	maxEnvelopeBytes = 512 << 10
)

// nextField splits the first field off a message. size is negative if it is
// malformed, and value is set only for a length-delimited field.
func nextField(message []byte) (number protowire.Number, value []byte, size int) {
	number, kind, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return 0, nil, tagSize
	}
	if kind == protowire.BytesType {
		value, size = protowire.ConsumeBytes(message[tagSize:])
	} else {
		size = protowire.ConsumeFieldValue(number, kind, message[tagSize:])
	}
	if size < 0 {
		return 0, nil, size
	}
	return number, value, tagSize + size
}

func findField(message []byte, wanted protowire.Number) []byte {
	for {
		number, value, size := nextField(message)
		if size < 0 || number == wanted {
			return value
		}
		message = message[size:]
	}
}

// peekSandboxID reads the sandbox's id from the head of a message, or returns "".
func peekSandboxID(head []byte) string {
	id := findField(findField(head, contextField), sandboxIDField)
	return unsafe.String(unsafe.SliceData(id), len(id))
}

// decode fills an evaluation that points into message, or returns why it cannot.
// The config is the same on every request of a sandbox and would be the only part
// to allocate, so it comes from a cache and the decoder steps over it.
func (s *service) decode(message []byte, evaluation *pb.HttpRequestEvaluation) (code pipeline.Code) {
	var headers, envelope, decoded int
	for at := 0; at < len(message); {
		number, value, size := nextField(message[at:])
		if number == headersField {
			headers++
		}
		if number != bodyField {
			envelope += size
		}
		if size < 0 || headers > maxHeaders || envelope > maxEnvelopeBytes {
			return pipeline.InvalidRequest
		}
		if number == configField {
			if decoded > 0 || evaluation.UnmarshalVTUnsafe(message[:at]) != nil {
				return pipeline.InvalidRequest
			}
			decoded = at + size
			if evaluation.Config = s.configs.parse(value); evaluation.Config == nil {
				code = pipeline.InvalidConfig
			}
		}
		at += size
	}
	if evaluation.UnmarshalVTUnsafe(message[decoded:]) != nil {
		return pipeline.InvalidRequest
	}
	return code
}
