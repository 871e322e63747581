package projection

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	pb "github.com/sluice/sluice/internal/wire/sandboxv1"
)

// OpenShell's limits.
const (
	maxMiddlewares  = 10
	maxHostPatterns = 32
)

func (r *reader) finishMiddlewares(policy *pb.SandboxPolicy) {
	if count := len(policy.NetworkMiddlewares); count > maxMiddlewares {
		r.at(policy, "network_middlewares").Report(fmt.Sprintf("there are %d middlewares, and OpenShell takes %d", count, maxMiddlewares),
			"give one entry several hosts")
		return
	}
	byOrder := map[int32]string{}
	for _, key := range slices.Sorted(maps.Keys(policy.NetworkMiddlewares)) {
		m := policy.NetworkMiddlewares[key]
		if r.origins[m].unreadable {
			continue
		}
		if other, taken := byOrder[m.Order]; taken {
			r.at(m, "order").Report(fmt.Sprintf("middlewares %.80q and %.80q both have order %d", other, key, m.Order),
				`give each its own "order"; the lowest runs first`)
		}
		byOrder[m.Order] = key
		if m.Middleware == "" {
			r.at(m, "middleware").Report(`the entry has no "middleware"`, "add the name under which OpenShell has it registered")
		}
		choose(r.at(m, "on_error"), m.OnError, "fail_closed", "fail_open")
		if m.Endpoints == nil {
			m.Endpoints = &pb.MiddlewareEndpointSelector{}
		}
		r.checkSelector(m, policy)
		r.checkConfig(m)
	}
}

func (r *reader) checkConfig(m *pb.NetworkMiddlewareConfig) {
	for key, value := range m.Config.GetFields() {
		if text := value.GetStringValue(); strings.Contains(text, creatorVariable) && (key != actKey || text != creatorVariable) {
			r.at(m, "config").Mapping().Get(key).Report(creatorVariable+" would be passed on as written",
				fmt.Sprintf(`it is replaced only in "%s: %s"`, actKey, creatorVariable))
		}
	}
}

func (r *reader) checkSelector(m *pb.NetworkMiddlewareConfig, policy *pb.SandboxPolicy) {
	n, include, exclude := r.at(m, "endpoints"), m.Endpoints.Include, m.Endpoints.Exclude
	if count := len(include) + len(exclude); count > maxHostPatterns {
		n.Report(fmt.Sprintf("there are %d host patterns, and OpenShell takes %d", count, maxHostPatterns), `cover several hosts with one, such as "*.example.com"`)
		return
	}
	if len(include) == 0 {
		r.warn(n, "the middleware selects no host, which OpenShell may refuse", `list hosts under "endpoints: {include: [...]}"`)
	}
	if m.OnError == "fail_open" {
		return
	}
	for _, rule := range policy.NetworkPolicies {
		for _, e := range rule.Endpoints {
			matches := func(pattern string) bool { return matchesHost(pattern, e.Host) }
			if e.Tls == pb.NetworkTlsMode_NETWORK_TLS_MODE_SKIP && slices.ContainsFunc(include, matches) && !slices.ContainsFunc(exclude, matches) {
				r.at(e, "tls").Report(fmt.Sprintf(`middleware %.80q fails closed, and cannot read %.80q with "tls: skip"`, m.Middleware, e.Host),
					`remove "tls: skip", or exclude the host from the middleware`)
			}
		}
	}
}

// matchesHost matches label by label, where ** stands for one label or more.
func matchesHost(pattern, host string) bool {
	labels := strings.Split(strings.ToLower(host), ".")
	// matched[i] says whether the pattern so far matches the first i labels.
	matched := make([]bool, len(labels)+1)
	matched[0] = true
	for glob := range strings.SplitSeq(strings.ToLower(pattern), ".") {
		next := make([]bool, len(matched))
		for i, label := range labels {
			fits, _ := path.Match(glob, label) // a malformed glob matches nothing
			next[i+1] = fits && matched[i] || glob == "**" && next[i]
		}
		matched = next
	}
	return matched[len(labels)]
}
