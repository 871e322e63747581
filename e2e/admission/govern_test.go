package admission

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

func TestDescribe(t *testing.T) {
	g := newFleet(t).serve(1, nil)
	if _, err := g.client.Describe(t.Context(), &pb.DescribeRequest{}); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("without a handshake: %v", err)
	}
	manifest, err := g.client.Describe(t.Context(), &pb.DescribeRequest{Gateway: wire.OwnMetadata("openshell.gateway-interceptor.contract")})
	must(t, err)
	ids := map[string]bool{}
	for _, b := range manifest.Bindings {
		ids[b.Id] = true
		if (b.FailurePolicy == "fail_open") != strings.HasSuffix(b.Id, "post-commit") || !strings.HasPrefix(b.Selector.Rpc, "openshell.v1.OpenShell/") {
			t.Errorf("binding: %v", b)
		}
	}
	if len(ids) != 16 || !manifest.ProviderProfiles || manifest.FailurePolicy != "fail_closed" {
		t.Errorf("manifest: %v", manifest)
	}
}

func TestUpdateConfig(t *testing.T) {
	g := newFleet(t).serve(1, nil).as("ann", "payments")
	for op, code := range map[operation]string{
		`{"sandbox":"box","settingKey":"log_level"}`:                 "setting_allowed",
		`{"sandbox":"box","settingKey":" proposal_approval_mode\n"}`: "govern_denied.approval_mode_change",
		`{"sandbox":"box","policy":{}}`:                              "govern_denied.direct_policy_mutation",
		`{"sandbox":"box","settingKey":"a","merge_operations":[{}]}`: "govern_denied.direct_policy_mutation",
		`{"global":true}`: "govern_denied.global_policy",
	} {
		g.modify("UpdateConfig", op, code)
	}
	filled := g.admit("UpdateConfig", refresh(t, "box", g.create(box).token(t)))
	for op, code := range map[operation]string{
		`{"settingKey":"log_level","annotations":{"mine":"x"}}`:                  "setting_allowed",
		`{"settingKey":"proposal_approval_mode "}`:                               "validate_denied.approval_mode_change",
		`{"settingKey":"a","annotations":{"` + prefix + `policy-version":"99"}}`: "validate_denied.post_injection_mutation",
		`{"sandbox":"box","policy":{}}`:                                          "validate_denied.provenance_missing",
		filled.with(t, `{"mergeOperations":[{}]}`):                               "validate_denied.post_injection_mutation",
		filled.with(t, `{"policy":{"networkMiddlewares":null}}`):                 "validate_denied.spec_digest_mismatch",
		filled.with(t, `{"sandbox":"other"}`):                                    "validate_denied.wrong_sandbox",
	} {
		g.validate("UpdateConfig", op, code)
	}
}

func TestProvidersAndProposals(t *testing.T) {
	f := newFleet(t)
	g := f.serve(1, nil)
	snapshotOf := func(g gateway) *pb.ProviderProfileSnapshot {
		snapshot, err := g.client.SnapshotProviderProfiles(t.Context(), &pb.ProviderProfileSnapshotRequest{})
		must(t, err)
		return snapshot
	}
	snapshot := snapshotOf(g)
	if snapshotOf(g).Revision != snapshot.Revision || snapshotOf(f.serve(2, []string{"Issue tracker", "Bugs"})).Revision == snapshot.Revision {
		t.Error("the snapshot's revision must change with its profiles, and only then")
	}
	profile := operation(protojson.Format(snapshot.Profiles[0]))
	item := func(changes string) operation { return `{"profile":` + profile.with(t, changes) + `}` }
	marked := func(key, value string) operation {
		return item(`{"annotations":{"` + prefix + key + `":"` + value + `"}}`)
	}
	for _, c := range []struct {
		method string
		op     operation
		code   string
	}{
		{"CreateProvider", `{"provider":{"type":"tracker"}}`, "provider_type_allowed"},
		{"UpdateProvider", `{"provider":{"type":"generic"}}`, "govern_denied.unmanaged_provider_type"},
		{"UpdateProvider", `{"provider":{"metadata":{"name":"mine"}}}`, "provider_type_unchanged"},
		{"CreateProvider", `{"provider":{"metadata":{"name":"mine"}}}`, "govern_denied.unmanaged_provider_type"},
		{"AttachSandboxProvider", `{"sandbox":"box","provider":"mine"}`, "govern_denied.provider_attachment"},
		{"DetachSandboxProvider", `{"sandbox":"box","provider":"mine"}`, "govern_denied.provider_attachment"},
		{"ImportProviderProfiles", `{"profiles":[` + item(`{"resourceVersion":"4","annotations":{"a":"b"}}`) + `]}`, "provider_profiles_allowed"},
		{"ImportProviderProfiles", `{"profiles":[` + item(`{}`) + `,` + item(`{"id":"mine"}`) + `]}`, "govern_denied.unmanaged_provider_profile"},
		{"ImportProviderProfiles", `{"profiles":[` + item(`{"newField":1}`) + `]}`, "govern_denied.profile_content_mismatch"},
		{"UpdateProviderProfiles", `{"id":"tracker","profile":` + item(`{}`) + `}`, "provider_profiles_allowed"},
		{"UpdateProviderProfiles", `{"id":"tracker","profile":` + item(`{"binaries":[{"path":"/bin/sh"}]}`) + `}`, "govern_denied.profile_content_mismatch"},
		{"UpdateProviderProfiles", `{"id":"tracker"}`, "govern_denied.profile_content_mismatch"},
		{"ImportProviderProfiles", `{"profiles":[` + marked("policy-version", "1") + `]}`, "provider_profiles_allowed"},
		{"ImportProviderProfiles", `{"profiles":[` + marked("policy-version", "2") + `]}`, "govern_denied.profile_annotation"},
		{"ImportProviderProfiles", `{"profiles":[` + marked("bundle-id", "1") + `]}`, "govern_denied.profile_annotation"},
		{"UpdateProviderProfiles", `{"id":"tracker","profile":` + marked("policy-version", "18446744073709551615") + `}`, "govern_denied.profile_annotation"},
		{"DeleteProviderProfile", `{"id":"tracker"}`, "govern_denied.profile_delete"},
		{"SubmitPolicyAnalysis", `{"analysisMode":"mechanistic"}`, "policy_analysis_allowed"},
		{"SubmitPolicyAnalysis", `{"analysisMode":"agent_authored"}`, "govern_denied.agent_authored_proposal"},
		{"ApproveDraftChunk", `{}`, "govern_denied.draft_approval"},
		{"ApproveAllDraftChunks", `{}`, "govern_denied.draft_approval"},
		{"ExposeService", `{}`, "govern_denied.unknown_operation"},
	} {
		g.validate(c.method, c.op, c.code)
	}
	g.modify("CreateProvider", `{}`, "govern_denied.unknown_operation")
	g.evaluate(&pb.InterceptorEvaluation{Method: "CreateSandbox"}, "govern_denied.unknown_operation")
}
