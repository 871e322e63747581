package evaluation

import (
	"iter"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/pipeline"
)

// Field numbers, by message.
const (
	requestVerb, requestResource, requestArgs, requestContext = 1, 2, 3, 4

	resourceID, resourceClass                             = 1, 2
	contextOpenShell, contextAudit                        = 1, 2
	openShellSandboxID, openShellUser, openShellAgentType = 1, 2, 3
	entryKey, entryValue                                  = 1, 2
)

const (
	maxArguments   = 1024
	correlationKey = "correlation_id"
)

// decoder reads an EvaluateRequest where it lies. Generated code would allocate
// for its maps.
type decoder struct {
	request *pipeline.Request
	invalid bool
}

// decode fills an empty direct request, which then points into message.
func decode(message []byte, request *pipeline.Request) error {
	d, direct := decoder{request: request}, request.Direct
	for number, value := range d.fields(message) {
		switch number {
		case requestVerb:
			direct.Verb = d.text(value)
		case requestResource:
			direct.HasResource = true
			d.resource(value)
		case requestArgs:
			if len(direct.Arguments) == maxArguments {
				d.invalid = true
			} else {
				direct.Arguments = append(direct.Arguments, d.entry(value))
			}
		case requestContext:
			d.context(value)
		}
	}
	if d.invalid {
		return errInvalid
	}
	return nil
}

func (d *decoder) resource(message []byte) {
	for number, value := range d.fields(message) {
		switch number {
		case resourceID:
			d.request.Direct.ResourceID = d.text(value)
		case resourceClass:
			d.request.Direct.Class = d.text(value)
		}
	}
}

func (d *decoder) context(message []byte) {
	for number, value := range d.fields(message) {
		switch number {
		case contextOpenShell:
			d.openShell(value)
		case contextAudit:
			if entry := d.entry(value); entry.Name == correlationKey {
				d.request.ID = entry.Value
			}
		}
	}
}

func (d *decoder) openShell(message []byte) {
	for number, value := range d.fields(message) {
		switch number {
		case openShellSandboxID:
			d.request.SandboxID = d.text(value)
		case openShellUser:
			d.request.Direct.Subject = d.text(value)
		case openShellAgentType:
			d.request.Direct.AgentType = d.text(value)
		}
	}
}

// entry reads one entry of a map of strings.
func (d *decoder) entry(message []byte) (entry pipeline.Argument) {
	for number, value := range d.fields(message) {
		switch number {
		case entryKey:
			entry.Name = d.text(value)
		case entryValue:
			entry.Value = d.text(value)
		}
	}
	return entry
}

func (d *decoder) text(value []byte) string {
	if !utf8.Valid(value) {
		d.invalid = true
		return ""
	}
	return unsafe.String(unsafe.SliceData(value), len(value))
}

// fields yields a message's length-delimited fields, as all the known ones are.
func (d *decoder) fields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for len(message) > 0 {
			number, kind, size := protowire.ConsumeField(message)
			if size < 0 {
				d.invalid = true
				return
			}
			if kind == protowire.BytesType && !yield(number, contentsOf(message)) {
				return
			}
			message = message[size:]
		}
	}
}

// contentsOf returns the value of the well-formed, length-delimited field that opens a message.
func contentsOf(message []byte) []byte {
	_, _, tagSize := protowire.ConsumeTag(message)
	value, _ := protowire.ConsumeBytes(message[tagSize:])
	return value
}
