package cases

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// DefaultURL is where a request goes if it names no URL.
const DefaultURL = "https://mcp.tools.example/mcp"

// Request is an HTTP request leaving a sandbox.
type Request struct {
	URL     string // DefaultURL if empty
	Method  string // if empty, POST with a body and GET without
	Headers []Header
	Config  JSON // the middleware's config: an object, or empty for none
	Body    []byte
}

// Header is one header line.
type Header struct {
	Name, Value string
}

// Evaluation returns the message that an OpenShell supervisor would send about
// the request, so it lacks the headers that OpenShell hides. Host, path and query
// stay as written, which lets a case test how the server normalises them. The
// message shares the request's body.
func (r *Request) Evaluation(sandboxID, requestID string) (*middlewarev1.HttpRequestEvaluation, error) {
	target, err := r.target()
	if err != nil {
		return nil, err
	}
	config := new(structpb.Struct)
	if err := config.UnmarshalJSON([]byte(cmp.Or(r.Config, "{}"))); err != nil {
		return nil, fmt.Errorf("config must be a mapping of keys to values, not %s", r.Config)
	}
	return &middlewarev1.HttpRequestEvaluation{
		Phase:          middlewarev1.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS,
		Context:        &middlewarev1.RequestContext{RequestId: requestID, SandboxId: sandboxID},
		Config:         config,
		Target:         target,
		Headers:        r.visibleHeaders(),
		Body:           r.Body,
		MiddlewareName: "sluice",
	}, nil
}

func (r *Request) method() string {
	if r.Body != nil {
		return cmp.Or(r.Method, http.MethodPost)
	}
	return cmp.Or(r.Method, http.MethodGet)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func (r *Request) target() (*middlewarev1.HttpRequestTarget, error) {
	u, err := url.Parse(cmp.Or(r.URL, DefaultURL))
	if err != nil {
		return nil, err
	}
	defaultPort, known := defaultPorts[u.Scheme]
	if !known || u.Hostname() == "" {
		return nil, fmt.Errorf("url %q must begin with http:// or https:// and a host", r.URL)
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil {
		return nil, fmt.Errorf("url %q has a port above 65535", r.URL)
	}
	return &middlewarev1.HttpRequestTarget{
		Scheme: u.Scheme,
		Host:   u.Hostname(),
		Port:   uint32(port),
		Method: r.method(),
		// RawPath is set exactly when the path as written is not its usual encoding.
		Path:  cmp.Or(u.RawPath, u.EscapedPath(), "/"),
		Query: u.RawQuery,
	}, nil
}

// hiddenHeaders are those that OpenShell keeps from a middleware, along with two
// prefixes and whatever Connection lists.
var hiddenHeaders = []string{
	"authorization", "connection", "content-length", "cookie", "host", "keep-alive",
	"proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer",
	"transfer-encoding", "upgrade",
}

func (r *Request) visibleHeaders() []*middlewarev1.HttpHeader {
	hidden := slices.Clone(hiddenHeaders)
	for _, h := range r.Headers {
		if strings.EqualFold(h.Name, "connection") {
			for name := range strings.SplitSeq(strings.ToLower(h.Value), ",") {
				hidden = append(hidden, strings.TrimSpace(name))
			}
		}
	}
	var visible []*middlewarev1.HttpHeader
	for _, h := range r.Headers {
		name := strings.ToLower(h.Name)
		if slices.Contains(hidden, name) || strings.HasPrefix(name, "x-amz-") || strings.HasPrefix(name, "x-openshell-credential") {
			continue
		}
		visible = append(visible, &middlewarev1.HttpHeader{Name: name, Value: strings.TrimSpace(h.Value)})
	}
	return visible
}
