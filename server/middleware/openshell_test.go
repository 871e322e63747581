package middleware_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// This file restates what makes OpenShell, of either generation, reject a result.
// It shares nothing with the server. Text that is not UTF-8 needs no rule here,
// as the client's decoder refuses it.

var (
	reasonCode  = regexp.MustCompile(`^([a-z][a-z0-9_]{0,63})?$`)
	httpToken   = regexp.MustCompile("^[!#$%&'*+.^_`|~0-9A-Za-z-]+$")
	controlByte = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)
	escape      = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
	placeholder = regexp.MustCompile(`openshell:resolve:env:|OPENSHELL-RESOLVE-ENV-`)
	hidden      = regexp.MustCompile(`(?i)^(x-amz-|x-openshell-credential|(authorization|proxy-authorization|proxy-authenticate|cookie|host|` +
		`content-length|transfer-encoding|connection|proxy-connection|keep-alive|te|trailer|upgrade)$)`)
)

// rules maps each way of being rejected to whether it applies.
type rules map[string]bool

func (r rules) err() (err error) {
	for name, broken := range r {
		if broken {
			err = errors.Join(err, errors.New(name))
		}
	}
	return err
}

type anyResult interface {
	proto.Message
	GetDecision() pb.Decision
	GetReason() string
	GetReasonCode() string
	GetFindings() []*pb.Finding
	GetMetadata() map[string]string
}

func rejectsAny(result anyResult, replacementBytes int) error {
	metadataBytes := 0
	for key, value := range result.GetMetadata() {
		metadataBytes += len(key) + len(value)
	}
	return rules{
		"envelope":       proto.Size(result) > 4493376,
		"decision":       result.GetDecision() != allow && result.GetDecision() != deny,
		"reason":         len(result.GetReason()) > 4096,
		"reason code":    !reasonCode.MatchString(result.GetReasonCode()),
		"body":           replacementBytes > 4<<20,
		"finding count":  len(result.GetFindings()) > 32,
		"finding size":   slices.ContainsFunc(result.GetFindings(), func(f *pb.Finding) bool { return proto.Size(f) > 4096 }),
		"metadata count": len(result.GetMetadata()) > 64,
		"metadata size":  metadataBytes > 32768,
	}.err()
}

func rejectsMessage(result *pb.WebSocketMessageResult, sequence uint64) error {
	_, isBinary := result.GetReplacement().(*pb.WebSocketMessageResult_Binary)
	return errors.Join(rejectsAny(result, len(result.GetText())), rules{"sequence": result.GetSequence() != sequence, "binary": isBinary}.err())
}

func rejectsRequest(result *pb.HttpRequestResult) error {
	err := rejectsAny(result, len(result.GetBody()))
	var encodedBytes, textBytes int
	for _, m := range result.GetHeaderMutations() {
		write, name := m.GetWrite(), m.GetWrite().GetName()+m.GetRemove().GetName()
		encodedBytes, textBytes = encodedBytes+proto.Size(m), textBytes+len(name)+len(write.GetValue())
		if broken := (rules{
			"name":        !httpToken.MatchString(name),
			"protected":   hidden.MatchString(name),
			"namespace":   write != nil && !strings.HasPrefix(strings.ToLower(name), "x-openshell-middleware-"),
			"value":       controlByte.MatchString(write.GetValue()),
			"placeholder": holdsPlaceholder(write.GetValue()),
			"on_existing": write != nil && (write.GetOnExisting() < 1 || write.GetOnExisting() > 3),
		}).err(); broken != nil {
			err = errors.Join(err, fmt.Errorf("header %q: %w", name, broken))
		}
	}
	return errors.Join(err, rules{"mutation count": len(result.GetHeaderMutations()) > 64, "mutation size": encodedBytes > 64<<10 || textBytes > 32<<10}.err())
}

func holdsPlaceholder(value string) bool {
	unescaped := escape.ReplaceAllStringFunc(value, func(e string) string { return string([]byte{byte(must(strconv.ParseUint(e[1:], 16, 8)))}) })
	var credentials []byte
	if words := strings.Fields(value); len(words) == 2 && strings.EqualFold(words[0], "basic") {
		credentials, _ = base64.StdEncoding.DecodeString(words[1])
	}
	return placeholder.MatchString(value) || placeholder.MatchString(unescaped) || placeholder.Match(credentials)
}
