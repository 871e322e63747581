package middleware

import (
	"slices"
	"unicode/utf8"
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

// Field numbers of WebSocketSessionEvent, WebSocketPreflight and WebSocketMessage.
const (
	preflightEvent        = 1
	messageEvent          = 3
	endEvent              = 4
	preflightContextField = 3
	sequenceField         = 1
)

// These are far above what OpenShell sends. They bound what decoding can allocate.
const (
	maxHeaders        = 1024
	maxEnvelopeBytes  = 512 << 10
	maxPreflightBytes = 128 << 10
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

// peekSandboxID reads the sandbox's id from the head of a message that has its
// context in that field, or returns "".
func peekSandboxID(head []byte, context protowire.Number) string {
	id := findField(findField(head, context), sandboxIDField)
	return unsafe.String(unsafe.SliceData(id), len(id))
}

// decodeEvaluation fills an evaluation that points into message, or returns why it cannot.
// The config is the same on every request of a sandbox and would be the only part
// to allocate, so it comes from a cache and the decoder steps over it.
func decodeEvaluation(message []byte, configs configCache, evaluation *pb.HttpRequestEvaluation) (code pipeline.Code) {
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
			if value == nil || decoded > 0 || evaluation.UnmarshalVTUnsafe(message[:at]) != nil {
				return pipeline.InvalidRequest
			}
			decoded = at + size
			if evaluation.Config = configs.parse(value); evaluation.Config == nil {
				code = pipeline.InvalidConfig
			}
		}
		at += size
	}
	if evaluation.UnmarshalVTUnsafe(message[decoded:]) != nil || !holdsOnlyText(evaluation) {
		return pipeline.InvalidRequest
	}
	return code
}

// holdsOnlyText checks what the fast decoder does not: that the strings which
// sluice reads are UTF-8. One that is not could be echoed, and spoil the result.
func holdsOnlyText(evaluation *pb.HttpRequestEvaluation) bool {
	context, target := evaluation.GetContext(), evaluation.GetTarget()
	for _, text := range [...]string{
		context.GetRequestId(), context.GetSandboxId(), context.GetSandbox(), context.GetWorkspace(),
		target.GetScheme(), target.GetHost(), target.GetMethod(), target.GetPath(), target.GetQuery(),
	} {
		if !utf8.ValidString(text) {
			return false
		}
	}
	return !slices.ContainsFunc(evaluation.GetHeaders(), func(header *pb.HttpHeader) bool {
		return !utf8.ValidString(header.GetName()) || !utf8.ValidString(header.GetValue())
	})
}

// peekEvent reads, from the head of a session's event, which kind it is and the
// start of its content. The kind is 0 for a malformed event.
func peekEvent(head []byte) (kind protowire.Number, content []byte) {
	kind, wireType, tagSize := protowire.ConsumeTag(head)
	if tagSize < 0 || wireType != protowire.BytesType {
		return 0, nil
	}
	_, lengthSize := protowire.ConsumeVarint(head[tagSize:])
	if lengthSize < 0 {
		return 0, nil
	}
	return kind, head[tagSize+lengthSize:]
}

// peekSequence reads the sequence with which a WebSocketMessage starts, if it does.
func peekSequence(content []byte) (sequence uint64, found bool) {
	number, wireType, tagSize := protowire.ConsumeTag(content)
	if number != sequenceField || wireType != protowire.VarintType {
		return 0, false
	}
	sequence, size := protowire.ConsumeVarint(content[tagSize:])
	return sequence, size > 0
}

// eventContent returns the content of a whole event. It reports false unless the
// event is one field, since a second could make it another kind to another reader.
func eventContent(event []byte) (content []byte, ok bool) {
	_, content, size := nextField(event)
	return content, size == len(event)
}
