package pipeline

import (
	"unsafe"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/rawjson"
)

// Direct is an action that a program asks about in so many words, where other
// requests are traffic on its way to a target.
type Direct struct {
	// Subject is the id of the principal.
	Subject string
	// HasResource makes the request a call of the tool Class, which needs a permit.
	// Its action is then Class::Verb, or Class alone without a Verb.
	HasResource bool
	Class, Verb string
	Arguments   []Argument
	// ResourceID and AgentType are for records and providers. Policy never sees them.
	ResourceID, AgentType string
}

// Argument is one of a direct request's arguments.
type Argument struct{ Name, Value string }

func (d *Decider) readDirect(direct *Direct) {
	if direct.HasResource {
		d.decision.IsCall, d.decision.Tool = true, direct.Class
	}
	if d.actionID = append(d.actionID[:0], direct.Class...); direct.Verb != "" {
		d.actionID = append(append(d.actionID, "::"...), direct.Verb...)
	}
}

// action returns the id of the Cedar action.
func (d *Decider) action() string {
	if d.request.Direct != nil && d.decision.IsCall {
		return unsafe.String(unsafe.SliceData(d.actionID), len(d.actionID))
	}
	return d.toolOr(plainAction)
}

func (r *Request) subject() string {
	if r.Direct == nil {
		return ""
	}
	return r.Direct.Subject
}

// ofTarget returns a part of the target, which a direct request lacks.
func (r *Request) ofTarget(text string) eval.Value {
	if r.Direct != nil {
		return eval.Absent()
	}
	return eval.String(text)
}

// directArgument doubts a name in another case just as it would in a body, since
// the program may be relaying a call to a tool that folds case.
func (d *Decider) directArgument(name string) eval.Value {
	arguments := d.request.Direct.Arguments
	place, found := d.directIndex.Find(name, len(arguments), func(i int) string { return arguments[i].Name })
	if found != rawjson.Exact {
		return eval.FromMember("", found, nil)
	}
	return eval.String(arguments[place].Value)
}
