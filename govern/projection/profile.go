package projection

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/sluice/sluice/internal/wire/openshellv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

var profileID = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// addNativeProfile reads a profile in OpenShell's own format: the whole document, or else its spec.
func (s *Set) addNativeProfile(r *reader, name string, root yamldoc.Node) {
	if top := root.Mapping(); !top.Has("id") && top.Has("spec") {
		root = spec(root)
	}
	id := root.Mapping().Get("id")
	for _, replaced := range []string{name, id.Text().Value} {
		if s.profiles[replaced] != nil {
			r.warn(id, fmt.Sprintf("another document's profile %.80q takes the place of this one", replaced), "remove one of them")
			return
		}
	}
	profile := read[pb.ProviderProfile](r, root, native)
	profile.Id = cmp.Or(profile.Id, name)
	profile.Category = cmp.Or(profile.Category, pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_OTHER)
	// An exported profile carries these, which describe the gateway's copy.
	profile.ResourceVersion, profile.Source, profile.Scope = 0, "", ""
	for _, credential := range profile.Credentials {
		if from := r.origins[credential]; !from.unreadable {
			checkStyle(credential, from.Get("auth_style"))
		}
	}
	r.finishProfile(profile, id, r.origins[profile].Mapping)
	s.profiles[profile.Id] = profile
}

// finishProfile checks what both formats have. One bad profile would make OpenShell refuse them all.
func (r *reader) finishProfile(profile *pb.ProviderProfile, id yamldoc.Node, fields *yamldoc.Mapping) {
	if !profileID.MatchString(profile.Id) {
		id.Report(fmt.Sprintf("OpenShell refuses the profile id %.80q", profile.Id), "use lower-case letters and digits, with single hyphens between words")
	}
	for _, endpoint := range profile.Endpoints {
		r.finishEndpoint(endpoint)
		if endpoint.CredentialBinding != nil {
			r.at(endpoint, "credential_binding").Report(`a provider's endpoint cannot have a "credential_binding"`, "put the endpoint in a SandboxPolicy")
		}
	}
	r.checkBinaries(profile.Binaries, fields.Get("binaries"))
	var names, variables []string
	for _, credential := range profile.Credentials {
		names, variables = append(names, credential.Name), append(variables, credential.EnvVars...)
	}
	checkDistinct(fields.Get("credentials"), "credential name", names)
	checkDistinct(fields.Get("credentials"), "environment variable", variables)
	for _, name := range profile.Discovery.GetCredentials() {
		if !slices.Contains(names, name) {
			fields.Get("discovery").Report(fmt.Sprintf("there is no credential %.80q to discover", name), `list it under "credentials"`)
		}
	}
}

func checkDistinct(n yamldoc.Node, what string, words []string) {
	seen := map[string]bool{}
	for _, word := range words {
		if word == "" || seen[word] {
			n.Report(fmt.Sprintf("the %s %.80q is empty or repeated", what, word), "OpenShell wants each to be distinct within a provider")
		}
		seen[word] = true
	}
}

// checkStyle checks that a credential says where in a request it goes.
func checkStyle(credential *pb.ProviderProfileCredential, n yamldoc.Node) {
	style := strings.ToLower(strings.TrimSpace(credential.AuthStyle))
	choose(n, style, "bearer", "header", "query", "path", "basic")
	switch {
	case (style == "bearer" || style == "header") && credential.HeaderName == "":
		n.Report(fmt.Sprintf("style %s needs the name of a header", style), `add "header" to a Provider, or "header_name" to a native profile`)
	case style == "query" && credential.QueryParam == "":
		n.Report("style query needs the name of a parameter", `add "queryParam" to a Provider, or "query_param" to a native profile`)
	case style == "path" && strings.Count(credential.PathTemplate, "{credential}") != 1:
		n.Report("style path needs a template that holds {credential} once", `add "pathTemplate" to a Provider, or "path_template" to a native profile`)
	}
}
