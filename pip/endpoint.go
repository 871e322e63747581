package pip

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/urlpart"
	"github.com/sluice/sluice/internal/yamldoc"
)

// networkURL is an endpoint that is reached over TCP.
type networkURL struct {
	secure bool
	// origin is the scheme and authority as written, and address is what to dial.
	origin, address string
	// rest is the path and query as written.
	rest string
}

func endpointOf(registration *yamldoc.Mapping) *yamldoc.Mapping {
	return registration.Require("endpoint").Fields("url", "tls", "peer_uid", "auth")
}

// readNetworkURL never quotes the URL, which may hold a password.
func readNetworkURL(n yamldoc.Node) networkURL {
	text := n.Text()
	u, err := url.Parse(text.Value)
	switch {
	case !text.OK():
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || !validPort(u.Port()):
		n.Report(`"url" is not an http or https URL with a host`, "write it as https://host[:port], with any {key} in the path")
	case u.User != nil:
		n.Report(`"url" holds a user or password`, `put credentials in a file, and name it under "auth"`)
	case strings.Contains(text.Value, "#") || !isVisibleASCII(text.Value):
		n.Report(`"url" holds a #, a space or a character outside ASCII`, "percent-encode it")
	case u.Scheme == "http" && !urlpart.IsLoopback(u.Hostname()):
		n.Report(`"url" is plain http to another machine`, "use https, or a provider on loopback")
	default:
		secure, port := u.Scheme == "https", "80"
		if secure {
			port = "443"
		}
		end := len(u.Scheme + "://")
		end += strings.IndexAny(text.Value[end:]+"/", "/?")
		return networkURL{secure, text.Value[:end], net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)), text.Value[end:]}
	}
	return networkURL{}
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && number > 0
}
