package admission

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
)

const defaultWorkspace = "default"

// object is a message in proto3 JSON. A member that is absent or of another type reads as empty.
type object map[string]*structpb.Value

// value returns the first of a member's spellings that is there and not null.
func (o object) value(spellings ...string) *structpb.Value {
	for _, key := range spellings {
		if _, isNull := o[key].GetKind().(*structpb.Value_NullValue); o[key] != nil && !isNull {
			return o[key]
		}
	}
	return nil
}

func (o object) text(spellings ...string) string { return o.value(spellings...).GetStringValue() }

func (o object) object(spellings ...string) object { return objectOf(o.value(spellings...)) }

func (o object) list(spellings ...string) []*structpb.Value {
	return o.value(spellings...).GetListValue().GetValues()
}

func objectOf(value *structpb.Value) object { return value.GetStructValue().GetFields() }

// sandbox returns the address in a request, or in a sandbox's metadata.
func (o object) sandbox() provenance.Sandbox {
	return provenance.Sandbox{
		Workspace: cmp.Or(o.object("workspaceScope", "workspace_scope").text("workspace"), o.text("workspace"), defaultWorkspace),
		Name:      o.text("sandbox", "name", "sandboxName"),
	}
}

// token returns the provenance token among the annotations.
func (o object) token() string { return o.object("annotations").text(provenance.AnnotationToken) }

// provenance returns the annotations that only admission may write.
func (o object) provenance() map[string]string {
	found := map[string]string{}
	for key, value := range o.object("annotations") {
		if strings.HasPrefix(key, provenance.AnnotationPrefix) {
			found[key] = value.GetStringValue()
		}
	}
	return found
}

// principal is the gateway's word on who is calling.
type principal map[string]string

func (p principal) isUser() bool { return cmp.Or(p["kind"], "user") == "user" }

func (p principal) subject() string {
	if !p.isUser() {
		return ""
	}
	return p["subject"]
}

func (p principal) roles() []string {
	if !p.isUser() {
		return nil
	}
	return strings.FieldsFunc(p["roles"], func(r rune) bool { return r == ',' })
}

// creator returns the caller as the creator of the sandbox that it asks for.
func (c *call) creator() *projection.Creator {
	labels := map[string]string{}
	for key, value := range c.operation.object("labels") {
		labels[key] = value.GetStringValue()
	}
	return &projection.Creator{Subject: c.caller.subject(), Roles: c.caller.roles(), Labels: labels}
}
