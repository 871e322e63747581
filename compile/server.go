package compile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/urlpart"
)

// Server is something that agents call.
type Server struct {
	Name string
	Kind bundle.ServerKind
	API  bundle.ModelAPI
	// URL is nil for the web Server, and for an MCP server on stdio.
	URL *url.URL
	// prefix is the URL's canonical path, without a final slash.
	prefix string
}

// CedarKind is the Server's kind attribute, for which the web is just HTTP.
func (s *Server) CedarKind() string {
	if s.Kind == bundle.ServerWeb {
		return string(bundle.ServerHTTP)
	}
	return string(s.Kind)
}

// Below returns what follows the Server's URL in a canonical path that belongs to it.
func (s *Server) Below(path string) string { return path[min(len(s.prefix), len(path)):] }

// Servers finds the Server that a request belongs to.
type Servers struct {
	// ByName holds them all.
	ByName map[string]*Server
	// byOrigin lists the longest prefix first.
	byOrigin map[origin][]*Server
	web      *Server
}

// origin leaves out the scheme, which OpenShell does not always know.
type origin struct {
	host string
	port uint32
}

func originOf(scheme, host string, port uint32) origin {
	if port == 0 && strings.EqualFold(scheme, "http") || port == 0 && strings.EqualFold(scheme, "ws") {
		port = 80
	}
	return origin{strings.Trim(host, "[]"), cmp.Or(port, 443)}
}

// Of returns the Server whose URL is the longest prefix of a canonical target, by
// whole segments in any case. Failing that it returns the web Server, or nil.
func (s *Servers) Of(scheme, host string, port uint32, path string) *Server {
	for _, server := range s.byOrigin[originOf(scheme, host, port)] {
		n := len(server.prefix)
		if len(path) >= n && strings.EqualFold(path[:n], server.prefix) && (len(path) == n || path[n] == '/') {
			return server
		}
	}
	return s.web
}

// A server's name is a segment of the proxy's paths, and stands before the slash in a Tool's id.
var serverName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)

func (c *compiler) servers(specs []bundle.Server) Servers {
	servers := Servers{ByName: map[string]*Server{}, byOrigin: map[origin][]*Server{}}
	for _, spec := range specs {
		server := &Server{Name: spec.Name, Kind: spec.Kind.Value, API: spec.API.Value}
		servers.ByName[server.Name] = server
		c.checkServer(spec)
		if server.Kind == bundle.ServerWeb {
			if servers.web != nil {
				c.problems.Add(spec.Kind.Position, fmt.Sprintf("%q is the web Server already", servers.web.Name), "a bundle has one, for every URL of no other Server")
			}
			servers.web = server
		} else if spec.URL.OK() {
			if err := servers.add(server, spec.URL.Value, spec.Insecure.Value); err != nil {
				c.problems.Add(spec.URL.Position, err.Error(), "write https://HOST[:PORT][/PATH]; plain http needs loopback, or insecure: true")
			}
		}
	}
	return servers
}

func (c *compiler) checkServer(spec bundle.Server) {
	if spec.Name != "" && !serverName.MatchString(spec.Name) {
		c.problems.Add(spec.Position, fmt.Sprintf("%q cannot name a Server", spec.Name), "use letters, digits, and . _ - after the first")
	}
	switch kind := spec.Kind.Value; {
	case !spec.Kind.OK():
	case kind == bundle.ServerWeb && spec.URL.Given:
		c.problems.Add(spec.URL.Position, "a web Server has no url", "it stands for every URL of no other Server; use kind: http for one site")
	case (kind == bundle.ServerHTTP || kind == bundle.ServerModel) && !spec.URL.Given:
		c.problems.Add(spec.URL.Position, fmt.Sprintf("this %s Server has no url", kind), "add url: https://HOST")
	case kind == bundle.ServerModel && !spec.API.Given:
		c.problems.Add(spec.API.Position, "this model Server has no api", "add api: anthropic, or api: openai")
	case kind != bundle.ServerModel && spec.API.Given:
		c.problems.Add(spec.API.Position, "only a model Server has an api", "remove it, or use kind: model")
	}
}

func (s *Servers) add(server *Server, text string, insecure bool) error {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("the url is not an http or https URL")
	}
	host := urlpart.Host(address.Hostname())
	port, err := strconv.ParseUint(cmp.Or(address.Port(), "0"), 10, 16)
	switch {
	case err != nil:
		return errors.New("the url's port is out of range")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return errors.New("the url has credentials, a query or a fragment")
	case address.Scheme == "http" && !insecure && !urlpart.IsLoopback(host):
		return errors.New("the url is plain http")
	}
	server.URL, server.prefix = address, strings.TrimSuffix(urlpart.Path(address.EscapedPath()), "/")
	at := originOf(address.Scheme, host, uint32(port))
	for _, other := range s.byOrigin[at] {
		if strings.EqualFold(other.prefix, server.prefix) {
			return fmt.Errorf("the Server %q has the same url", other.Name)
		}
	}
	place, _ := slices.BinarySearchFunc(s.byOrigin[at], server, func(a, b *Server) int { return len(b.prefix) - len(a.prefix) })
	s.byOrigin[at] = slices.Insert(s.byOrigin[at], place, server)
	return nil
}
