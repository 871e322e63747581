package pipeline

import (
	"cmp"
	"time"
)

// Request is something that an agent is about to do. Decide only reads it.
type Request struct {
	// ID, SandboxName and Workspace are for records. Policy never sees them.
	ID          string
	SandboxName string
	Workspace   string

	SandboxID string
	// Attested says that a supervisor's token vouches for SandboxID.
	Attested bool
	Run      Run
	// Time is when the request is made. The zero Time means now.
	Time time.Time

	// Direct, if it is set, stands in for the fields below, which must be empty.
	Direct *Direct

	Scheme string
	Host   string
	Port   uint32
	Method string
	// Path and Query are as sent, escapes included, and Query has no "?".
	Path    string
	Query   string
	Headers []Header
	// Body is as sent, with any content coding.
	Body []byte
	// WebSocket says that Body is a text message on a connection to the target.
	WebSocket bool
	// MaxBody, unless it is zero, replaces both limits on the body.
	MaxBody int
	// Server names the Server of a request that has no URL, as on stdio.
	Server string

	// Approved lists what people have consented to, for this very request.
	Approved []Approval
}

func (r *Request) limit(usual int) int { return cmp.Or(r.MaxBody, usual) }

// Header is one header line. Its name may be in any case.
type Header struct{ Name, Value string }

// Run says which agent a sandbox runs, and for whom. All of it is optional.
type Run struct {
	Namespace string
	Agent     string
	Version   int64
	Act       string
}

// Limits on a request's body.
const (
	// MaxBodyBytes bounds the body as sent, and a rewritten one. It is OpenShell's limit.
	MaxBodyBytes = 4 << 20
	// MaxDecodedBytes bounds a body once it is decompressed.
	MaxDecodedBytes = 16 << 20
)
