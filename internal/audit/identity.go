package audit

import (
	"cmp"
	"os"
)

// Component is a writer of records. Each has a file of its own.
type Component struct{ name, enforcementPoint, substrate string }

// The components, under the names that APF gives them.
var (
	// Gateway records activations and the EvaluationService's decisions.
	Gateway = Component{"apf-policy-gateway", "apf-policy-gateway:pdp", "openshell"}
	// Middleware records decisions on a sandbox's egress.
	Middleware = Component{"apf-policy-gateway-middleware", "apf-policy-gateway:middleware", "openshell"}
	// Interceptor records the admission of sandboxes, and changes to their configuration.
	Interceptor = Component{"apf-policy-gateway-interceptor", "apf-policy-gateway:interceptor", "openshell"}
	// Service records what becomes of bundles and approvals.
	Service = Component{"apf-policy-service", "apf-policy-service:local", "none"}
)

// Proxy records decisions on agents outside OpenShell: the proxy's, and those for a stdio server.
var Proxy = Component{"sluice-proxy", "sluice:proxy", "none"}

// render returns the fields that every record of the component shares.
func (c Component) render(version string) string {
	instance := c.enforcementPoint
	if host, err := os.Hostname(); err == nil && host != "" && classify(host).all(idChar) && !holdsCredential(host) {
		instance += "@" + host
	}
	var e encoder
	e.identifier(`,"enforcement_point_id":`, c.enforcementPoint, idProfile)
	e.quoted(`,"runtime_substrate":`, c.substrate)
	e.identifier(`,"component":{"name":`, c.name, nameProfile)
	e.text(`,"version":`, cmp.Or(version, unspecified), versionLimit)
	e.identifier(`,"instance_id":`, instance, idProfile)
	e.raw("}")
	return string(e.buf)
}

// Policy identifies the bundle behind a record. It is rendered once for each
// bundle. The zero value stands for no bundle.
type Policy struct {
	fields      string
	hasRevision bool
}

const none = "none"

var noPolicy = NewPolicy("", 0, "", "")

// NewPolicy renders the identity of a bundle. An empty digest or trust root is
// recorded as "none"; revision 0 and an empty bundle ID are left out.
func NewPolicy(bundleDigest string, revision uint64, bundleID, trustRootID string) Policy {
	var e encoder
	e.identifier(`,"bundle_digest":`, cmp.Or(bundleDigest, none), digestProfile)
	if revision > 0 {
		e.uint(`,"policy_revision":`, revision)
	}
	e.optionalID(`,"bundle_id":`, bundleID)
	e.identifier(`,"trust_root_id":`, cmp.Or(trustRootID, none), idProfile)
	return Policy{string(e.buf), revision > 0}
}
