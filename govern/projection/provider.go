package projection

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	pb "github.com/sluice/sluice/internal/wire/openshellv1"
	"github.com/sluice/sluice/internal/wire/sandboxv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

var (
	categories = map[string]pb.ProviderProfileCategory{
		"inference":      pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_INFERENCE,
		"agent":          pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_AGENT,
		"source-control": pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_SOURCE_CONTROL,
		"messaging":      pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_MESSAGING,
		"data":           pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_DATA,
		"knowledge":      pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_KNOWLEDGE,
	}
	// strategies are by a source's kind or, for OAuth 2, its grant.
	strategies = map[string]pb.ProviderCredentialRefreshStrategy{
		"external":                   pb.ProviderCredentialRefreshStrategy_PROVIDER_CREDENTIAL_REFRESH_STRATEGY_EXTERNAL,
		"refresh-token":              pb.ProviderCredentialRefreshStrategy_PROVIDER_CREDENTIAL_REFRESH_STRATEGY_OAUTH2_REFRESH_TOKEN,
		"client-credentials":         pb.ProviderCredentialRefreshStrategy_PROVIDER_CREDENTIAL_REFRESH_STRATEGY_OAUTH2_CLIENT_CREDENTIALS,
		"google-service-account-jwt": pb.ProviderCredentialRefreshStrategy_PROVIDER_CREDENTIAL_REFRESH_STRATEGY_GOOGLE_SERVICE_ACCOUNT_JWT,
		"aws-sts-assume-role":        pb.ProviderCredentialRefreshStrategy_PROVIDER_CREDENTIAL_REFRESH_STRATEGY_AWS_STS_ASSUME_ROLE,
	}
	secretParameter = regexp.MustCompile(`(?i)secret|token|key`)
)

// provider reads a Provider document.
func (r *reader) provider(name string, root yamldoc.Node) *pb.ProviderProfile {
	metadata := root.Mapping().Get("metadata").Mapping()
	fields := spec(root).Fields("type", "endpoints", "binaries", "credentials")
	kind := fields.Get("type").Text().Value
	profile := &pb.ProviderProfile{
		Id:               name,
		DisplayName:      metadata.Get("title").Text().Value,
		Description:      metadata.Get("description").Text().Value,
		Category:         cmp.Or(categories[kind], pb.ProviderProfileCategory_PROVIDER_PROFILE_CATEGORY_OTHER),
		InferenceCapable: kind == "inference" || kind == "agent",
		Endpoints:        readList[sandboxv1.NetworkEndpoint](r, fields.Get("endpoints"), snakeCase),
		Binaries:         readList[sandboxv1.NetworkBinary](r, fields.Get("binaries"), snakeCase),
	}
	profile.Credentials = yamldoc.List(fields.Get("credentials"), func(n yamldoc.Node) *pb.ProviderProfileCredential {
		return r.credential(profile, n)
	}).Value
	r.finishProfile(profile, metadata.Get("name"), fields)
	for _, endpoint := range profile.Endpoints {
		r.finishPorts(endpoint)
	}
	return profile
}

// credential reads one of a profile's credentials, and lists it for discovery.
func (r *reader) credential(profile *pb.ProviderProfile, n yamldoc.Node) *pb.ProviderProfileCredential {
	fields := n.Fields("name", "description", "envVars", "required", "style", "header", "queryParam", "pathTemplate", "discoverable", "source")
	credential := &pb.ProviderProfileCredential{
		Name:         cmp.Or(fields.Get("name").Text().Value, profile.Id),
		Description:  fields.Get("description").Text().Value,
		EnvVars:      texts(fields.Get("envVars")),
		Required:     fields.Get("required").Bool().Value,
		AuthStyle:    fields.Get("style").Text().Value,
		HeaderName:   fields.Get("header").Text().Value,
		QueryParam:   fields.Get("queryParam").Text().Value,
		PathTemplate: fields.Get("pathTemplate").Text().Value,
	}
	if credential.AuthStyle == "" {
		credential.AuthStyle, credential.HeaderName = "bearer", cmp.Or(credential.HeaderName, "Authorization")
	}
	if !fields.Faulty() {
		checkStyle(credential, fields.Get("style"))
	}
	if source := fields.Get("source"); source.Given() {
		r.source(credential, source)
	}
	if fields.Get("discoverable").Bool().Or(true).Value {
		profile.Discovery = &pb.ProviderProfileDiscovery{Credentials: append(profile.Discovery.GetCredentials(), credential.Name)}
	}
	return credential
}

// source reads where a credential's value comes from.
func (r *reader) source(credential *pb.ProviderProfileCredential, n yamldoc.Node) {
	fields := n.Mapping()
	kind := yamldoc.Enum(fields.Require("kind"), "host-env", "external", "oauth2", "google-service-account-jwt", "aws-sts-assume-role", "token-grant").Value
	switch kind {
	case "host-env":
		r.checkCarried(fields.Only("kind", "name").Get("name"), credential)
	case "external":
		credential.Refresh = r.refresh(kind, fields, "name", "tokenUrl", "scopes")
		r.checkCarried(fields.Get("name"), credential)
	case "oauth2":
		grant := yamldoc.Enum(fields.Require("grant"), "client-credentials", "refresh-token").Value
		credential.Refresh = r.refresh(grant, fields, "grant", "tokenUrl", "scopes", "parameters", "additionalOutputs")
		credential.Refresh.Material = r.parameters(fields.Get("parameters"), credential)
	case "google-service-account-jwt", "aws-sts-assume-role":
		credential.Refresh = r.refresh(kind, fields, "material", "additionalOutputs")
	case "token-grant":
		credential.TokenGrant = read[pb.ProviderCredentialTokenGrant](r, n, camelCase)
		fields.Require("tokenEndpoint").Text()
	}
}

// refresh reads a source that may have those keys beside the common ones.
func (r *reader) refresh(strategy string, fields *yamldoc.Mapping, keys ...string) *pb.ProviderCredentialRefresh {
	fields.Only(append(keys, "kind", "refreshBeforeSeconds", "maxLifetimeSeconds")...)
	return &pb.ProviderCredentialRefresh{
		Strategy:          strategies[strategy],
		TokenUrl:          fields.Get("tokenUrl").Text().Value,
		Scopes:            texts(fields.Get("scopes")),
		RefreshBefore:     readDuration(fields.Get("refreshBeforeSeconds")),
		MaxLifetime:       readDuration(fields.Get("maxLifetimeSeconds")),
		Material:          readList[pb.ProviderCredentialRefreshMaterial](r, fields.Get("material"), camelCase),
		AdditionalOutputs: readList[pb.ProviderCredentialRefreshOutput](r, fields.Get("additionalOutputs"), camelCase),
	}
}

func (r *reader) parameters(n yamldoc.Node, credential *pb.ProviderProfileCredential) (material []*pb.ProviderCredentialRefreshMaterial) {
	for name, variable := range n.Mapping().All() {
		r.checkCarried(variable, credential)
		material = append(material, &pb.ProviderCredentialRefreshMaterial{Name: name, Required: true, Secret: secretParameter.MatchString(name)})
	}
	slices.SortFunc(material, func(a, b *pb.ProviderCredentialRefreshMaterial) int { return cmp.Compare(a.Name, b.Name) })
	return material
}

// checkCarried warns of a source's name, for which a profile has no field.
func (r *reader) checkCarried(n yamldoc.Node, credential *pb.ProviderProfileCredential) {
	if name := n.Text().Value; name != "" && !slices.Contains(credential.EnvVars, name) {
		r.warn(n, fmt.Sprintf("OpenShell is not told of the source %.80q", name), `supply the value when creating the provider; OpenShell looks only at "envVars"`)
	}
}

func texts(n yamldoc.Node) []string {
	return yamldoc.List(n, func(item yamldoc.Node) string { return item.Text().Value }).Value
}
