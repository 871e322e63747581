package refresh

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/wire/datamodelv1"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

const (
	pageSize = 100
	// atOnce bounds the updates under way, each of which the gateway writes to its database.
	atOnce = 8
)

var allWorkspaces = &datamodelv1.WorkspaceSelector{
	Selection: &datamodelv1.WorkspaceSelector_AllWorkspaces{AllWorkspaces: &datamodelv1.AllWorkspaces{}},
}

// refreshSandboxes returns an error only if it could not list them all.
func (p *pass) refreshSandboxes(ctx context.Context) error {
	var updates errgroup.Group
	updates.SetLimit(atOnce)
	err := p.eachSandbox(ctx, func(sandbox *pb.Sandbox) {
		updates.Go(func() error {
			meta := sandbox.GetMetadata()
			s := subject{sandboxKind, meta.GetId(), meta.GetName(), cmp.Or(meta.GetWorkspace(), "default")}
			updated, err := p.refreshSandbox(ctx, s, sandbox)
			p.settle(ctx, s, updated, err)
			return nil
		})
	})
	return cmp.Or(err, updates.Wait())
}

func (p *pass) eachSandbox(ctx context.Context, visit func(*pb.Sandbox)) error {
	asked := map[string]bool{}
	for token := ""; !asked[token]; {
		asked[token] = true
		var page *pb.ListSandboxesResponse
		err := retry(ctx, func() (err error) {
			page, err = p.client.ListSandboxes(ctx, &pb.ListSandboxesRequest{PageSize: pageSize, PageToken: token, WorkspaceScope: allWorkspaces})
			return err
		})
		for _, sandbox := range page.GetSandboxes() {
			visit(sandbox)
		}
		if token = page.GetNextPageToken(); token == "" {
			return err
		}
	}
	return errors.New("the pages of the list go round in a circle")
}

// refreshSandbox updates a sandbox only at the resource version at which it saw
// the sandbox behind. So it never undoes what another server has done since.
func (p *pass) refreshSandbox(ctx context.Context, s subject, sandbox *pb.Sandbox) (updated bool, err error) {
	scope := &datamodelv1.WorkspaceSelector{Selection: &datamodelv1.WorkspaceSelector_Workspace{Workspace: s.workspace}}
	err = retry(ctx, func() error {
		if sandbox == nil {
			response, err := p.client.GetSandbox(ctx, &pb.GetSandboxRequest{Name: s.name, WorkspaceScope: scope})
			if err != nil {
				return err
			}
			sandbox = response.GetSandbox()
		}
		if !p.isBehind(s, sandbox) {
			return nil
		}
		err := p.update(ctx, sandbox.GetMetadata(), scope)
		updated, sandbox = err == nil, nil
		return err
	})
	if status.Code(err) == codes.NotFound { // deleted meanwhile
		return false, nil
	}
	return updated, err
}

// isBehind counts a stopped sandbox too, since it would start again under its old policy.
func (p *pass) isBehind(s subject, sandbox *pb.Sandbox) bool {
	annotations := sandbox.GetMetadata().GetAnnotations()
	revision, _ := revisionOf(annotations)
	switch {
	case sandbox.GetStatus().GetPhase() == pb.SandboxPhase_SANDBOX_PHASE_DELETING:
		return false
	// The token tells, since OpenShell keeps an annotation with a deadline that no longer applies.
	case revision == p.Revision && provenance.IsDueForRenewal(annotations[provenance.AnnotationToken], time.Now()):
		return true
	case revision == 0 && p.Revision == 0: // unsigned bundles have no order
		return !p.isDone(s)
	}
	return revision < p.Revision
}

func (p *pass) update(ctx context.Context, meta *datamodelv1.ObjectMeta, scope *datamodelv1.WorkspaceSelector) error {
	request := &pb.UpdateConfigRequest{Sandbox: meta.GetName(), ExpectedResourceVersion: meta.GetResourceVersion(), WorkspaceScope: scope}
	// The interceptor sees only the request. The token tells it who created the sandbox.
	if token := meta.GetAnnotations()[provenance.AnnotationToken]; token != "" {
		request.Annotations = map[string]string{provenance.AnnotationToken: token}
	}
	response, err := p.client.UpdateConfig(ctx, request)
	if revision, claimed := revisionOf(response.GetAnnotations()); claimed && revision < p.Revision {
		return status.Errorf(codes.FailedPrecondition, "the interceptor that the gateway called is still at revision %d", revision)
	}
	return err
}
