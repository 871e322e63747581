package projection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/sluice/sluice/internal/wire/sandboxv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

var (
	// enforceable are the protocols whose violations OpenShell can stop.
	enforceable    = []string{"rest", "websocket", "graphql", "json-rpc", "mcp"}
	protocols      = append([]string{"tcp", "sql"}, enforceable...)
	operationTypes = []string{"query", "mutation", "subscription"}
)

// requestRule is an allow rule or a deny rule.
type requestRule interface {
	proto.Message
	GetMethod() string
	GetOperationType() string
	GetParams() map[string]*pb.L7QueryMatcher
}

// finishEndpoint derives what the author may leave out, and checks the whole.
func (r *reader) finishEndpoint(e *pb.NetworkEndpoint) {
	if r.origins[e].unreadable {
		return
	}
	protocol := strings.ToLower(e.Protocol)
	r.checkDestination(e)
	r.checkProtocol(e, protocol)
	r.finishRules(e, protocol)
	r.finishBodyLimit(e)
	// Left unspecified, OpenShell would only log violations.
	if e.Enforcement == 0 && slices.Contains(enforceable, protocol) {
		e.Enforcement = pb.NetworkEnforcementMode_NETWORK_ENFORCEMENT_MODE_ENFORCE
	}
}

// finishPorts fills in both port and ports, since OpenShell's parts differ in which they read.
func (r *reader) finishPorts(e *pb.NetworkEndpoint) {
	if len(e.Ports) == 0 {
		e.Ports = []uint32{e.Port}
	} else if e.Port != 0 && !slices.Contains(e.Ports, e.Port) {
		r.warn(r.at(e, "port"), `"port" has no effect beside "ports"`, `add it to "ports"`)
	}
	e.Port = e.Ports[0]
}

func (r *reader) finishBodyLimit(e *pb.NetworkEndpoint) {
	if e.Mcp == nil {
		return
	}
	n := r.at(e.Mcp, "max_body_bytes")
	limit := uint32(yamldoc.Int[uint64](n, 0, 1<<32-1).Value)
	if e.JsonRpcMaxBodyBytes = cmp.Or(e.JsonRpcMaxBodyBytes, limit); limit != 0 && limit != e.JsonRpcMaxBodyBytes {
		r.warn(n, `"max_body_bytes" has no effect beside "json_rpc_max_body_bytes"`, "keep one of them")
	}
}

func (r *reader) checkDestination(e *pb.NetworkEndpoint) {
	if strings.TrimSpace(e.Host) == "" && len(e.AllowedIps) == 0 {
		r.at(e, "host").Report("the endpoint has no host", `add "host:", or "allowed_ips:"`)
	}
	if slices.Contains(e.Ports, 0) {
		r.at(e, "ports").Report("there is no port 0", "ports run from 1 to 65535")
	} else if e.Port == 0 && len(e.Ports) == 0 {
		r.at(e, "port").Report("the endpoint has no port", `add "port:", such as 443 for HTTPS`)
	}
	if e.Tls != 0 && e.Tls != pb.NetworkTlsMode_NETWORK_TLS_MODE_SKIP {
		r.at(e, "tls").Report(`OpenShell takes no "tls" but skip`, "remove it: OpenShell detects and inspects TLS unless told to skip it")
	}
}

func (r *reader) checkProtocol(e *pb.NetworkEndpoint, protocol string) {
	refuse := func(key, message, hint string) { r.at(e, key).Report(message, hint) }
	hasAccess, hasRules := e.Access != 0, len(e.Rules) > 0
	choose(r.at(e, "protocol"), protocol, protocols...)
	choose(r.at(e, "persisted_queries"), e.PersistedQueries, "deny", "allow_registered")
	switch protocol {
	case "":
		if len(e.DenyRules) > 0 {
			refuse("deny_rules", `"deny_rules" need a protocol`, `add one, such as "protocol: rest"`)
		} else if hasAccess || hasRules {
			r.warn(r.at(e, "protocol"), `without a protocol, "access" and "rules" restrict nothing`, `add one, such as "protocol: rest"`)
		}
	case "tcp":
		for key, given := range map[string]bool{"access": hasAccess, "rules": hasRules, "deny_rules": len(e.DenyRules) > 0, "enforcement": e.Enforcement != 0} {
			if given {
				refuse(key, fmt.Sprintf("protocol tcp takes no %q", key), "remove it, or name the protocol that the port speaks")
			}
		}
		return
	case "json-rpc", "mcp":
		if hasAccess {
			refuse("access", fmt.Sprintf(`protocol %s takes no "access"`, protocol), `list the methods under "rules"`)
			return
		}
		if !hasRules && protocol == "json-rpc" {
			refuse("protocol", `protocol json-rpc needs "rules"`, `list the methods that are allowed`)
		} else if !hasRules && !e.Mcp.GetAllowAllKnownMcpMethods() {
			refuse("protocol", `protocol mcp needs "rules"`, `list the methods that are allowed, or add "mcp: {allow_all_known_mcp_methods: true}"`)
		}
	case "rest", "websocket", "graphql", "sql":
		if !hasAccess && !hasRules {
			refuse("protocol", fmt.Sprintf(`protocol %s needs "access" or "rules"`, protocol), `add one, such as "access: read-only"`)
		}
	}
	if hasAccess && hasRules {
		refuse("access", `an endpoint cannot have both "access" and "rules"`, `keep one; "deny_rules" can narrow either`)
	}
	if protocol == "sql" && e.Enforcement == pb.NetworkEnforcementMode_NETWORK_ENFORCEMENT_MODE_ENFORCE {
		refuse("enforcement", "OpenShell cannot enforce protocol sql", `write "enforcement: audit"`)
	}
}

func (r *reader) finishRules(e *pb.NetworkEndpoint, protocol string) {
	for _, rule := range e.Rules {
		if rule.Allow == nil {
			r.at(rule, "allow").Report(`the rule has no "allow"`, `write it as "- allow: {method: GET, path: /}"`)
			continue
		}
		rule.Allow.Params = r.withTool(rule.Allow)
		r.checkRule(rule.Allow, protocol)
	}
	for _, rule := range e.DenyRules {
		rule.Params = r.withTool(rule)
		r.checkRule(rule, protocol)
	}
	for _, operation := range e.GraphqlPersistedQueries {
		r.checkOperationType(operation, operation.OperationType, protocol)
	}
}

// withTool returns a rule's params, where "tool" is short for the one called name.
func (r *reader) withTool(rule requestRule) map[string]*pb.L7QueryMatcher {
	tool := r.at(rule, "tool")
	if !tool.Given() {
		return rule.GetParams()
	}
	if len(rule.GetParams()) > 0 {
		tool.Report(`a rule cannot have both "tool" and "params"`, "keep one of them")
	}
	return map[string]*pb.L7QueryMatcher{"name": read[pb.L7QueryMatcher](r, tool, snakeCase)}
}

func (r *reader) checkRule(rule requestRule, protocol string) {
	r.checkOperationType(rule, rule.GetOperationType(), protocol)
	params := slices.Collect(maps.Keys(rule.GetParams()))
	// With allow_all_known_mcp_methods, a rule that names a tool may leave its method out.
	isToolCall := protocol == "mcp" && cmp.Or(rule.GetMethod(), "tools/call") == "tools/call"
	if len(params) > 0 && (!isToolCall || !slices.Equal(params, []string{"name"})) {
		r.at(rule, "params").Report(`OpenShell matches no "params" but the name in an MCP tools/call`, "judge arguments in a PolicyRule")
	}
}

func (r *reader) checkOperationType(operation proto.Message, operationType, protocol string) {
	if protocol != "graphql" {
		return
	}
	n := r.at(operation, "operation_type")
	if operationType == "" {
		n.Report(`a GraphQL operation needs an "operation_type"`, "add query, mutation or subscription")
	}
	choose(n, operationType, operationTypes...)
}

func (r *reader) checkBinaries(binaries []*pb.NetworkBinary, list yamldoc.Node) {
	for _, binary := range binaries {
		from, isMapping := r.origins[binary]
		if binary.Path == "" && !from.unreadable {
			list.Report("a binary has no path", `write it as "- path: /usr/bin/curl"`)
		}
		if isMapping && from.Get("harness").Bool().Value {
			r.warn(from.Get("harness"), `OpenShell has no use for "harness"`, "remove it")
		}
	}
}
