package bundle

import (
	"math"

	"github.com/sluice/sluice/internal/yamldoc"
)

// Server names something that agents call, so that tool policies can speak of it.
type Server struct {
	Document
	Kind Field[ServerKind]
	URL  Field[string]
	// Insecure lets URL be plain http beyond loopback.
	Insecure Field[bool]
	API      Field[ModelAPI]
}

// ServerKind is the protocol of a Server.
type ServerKind string

// The kinds of server. The one ServerWeb stands for every URL of no other.
const (
	ServerMCP   ServerKind = "mcp"
	ServerHTTP  ServerKind = "http"
	ServerWeb   ServerKind = "web"
	ServerModel ServerKind = "model"
)

// ModelAPI is the request format of a model Server.
type ModelAPI string

// The formats.
const (
	Anthropic ModelAPI = "anthropic"
	OpenAI    ModelAPI = "openai"
)

func readServer(spec *yamldoc.Mapping) Server {
	spec.Only("description", "kind", "url", "insecure", "api")
	return Server{
		Kind:     yamldoc.Enum(spec.Require("kind"), ServerMCP, ServerHTTP, ServerWeb, ServerModel),
		URL:      spec.Get("url").Text(),
		Insecure: spec.Get("insecure").Bool(),
		API:      yamldoc.Enum(spec.Get("api"), Anthropic, OpenAI),
	}
}

// ToolPolicy is Cedar statements about what the runs of some agents may do.
type ToolPolicy struct {
	Document
	Definition Source
	// These narrow it to some runs, where they are given.
	Namespace, Agent Field[string]
	Version          Field[int64]
}

func readToolPolicy(spec *yamldoc.Mapping) ToolPolicy {
	spec.Only("description", "definition", "applies_to")
	runs := spec.Get("applies_to").Fields("namespace", "agent", "version")
	// A key left blank must not widen the policy to every run.
	given := func(key string) yamldoc.Node {
		if runs.Has(key) {
			return runs.Require(key)
		}
		return runs.Get(key)
	}
	return ToolPolicy{
		Definition: spec.Require("definition").Source(),
		Namespace:  given("namespace").Text(),
		Agent:      given("agent").Text(),
		Version:    yamldoc.Int[int64](given("version"), 0, math.MaxInt64),
	}
}
