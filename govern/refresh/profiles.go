package refresh

import (
	"context"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/govern/provenance"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

// reconcileProfile imports or updates one of the bundle's profiles.
func (p *pass) reconcileProfile(ctx context.Context, profile *pb.ProviderProfile) (updated bool, err error) {
	err = retry(ctx, func() error {
		stored, err := p.storedProfile(ctx, profile.GetId())
		switch {
		case status.Code(err) == codes.NotFound:
			err = p.importProfile(ctx, profile)
		case err != nil || !p.supersedes(profile, stored):
			return err
		default:
			err = p.updateProfile(ctx, profile, stored.GetResourceVersion())
		}
		updated = err == nil
		return err
	})
	return updated, err
}

func (p *pass) storedProfile(ctx context.Context, id string) (*pb.ProviderProfile, error) {
	response, err := p.client.GetProviderProfile(ctx, &pb.GetProviderProfileRequest{Id: id})
	return response.GetProfile(), err
}

// supersedes is false for a profile without a resource version, which is built
// into OpenShell or served by the interceptor, and so cannot be updated.
func (p *pass) supersedes(profile, stored *pb.ProviderProfile) bool {
	revision, _ := revisionOf(stored.GetAnnotations())
	return stored.GetResourceVersion() != 0 && revision <= p.Revision && !proto.Equal(content(profile), content(stored))
}

// content is a profile without its bookkeeping.
func content(profile *pb.ProviderProfile) *pb.ProviderProfile {
	profile = proto.CloneOf(profile)
	profile.ResourceVersion, profile.Annotations, profile.Source, profile.Scope = 0, nil, "", ""
	return profile
}

// item marks a profile with its revision, so that a server with an older bundle leaves it alone.
func (p *pass) item(profile *pb.ProviderProfile) *pb.ProviderProfileImportItem {
	profile = proto.CloneOf(profile)
	proto.Merge(profile, &pb.ProviderProfile{
		Annotations: map[string]string{provenance.AnnotationPolicyVersion: strconv.FormatUint(p.Revision, 10)},
	})
	return &pb.ProviderProfileImportItem{Profile: profile, Source: "apf-bundle"}
}

func (p *pass) importProfile(ctx context.Context, profile *pb.ProviderProfile) error {
	response, err := p.client.ImportProviderProfiles(ctx, &pb.ImportProviderProfilesRequest{Profiles: []*pb.ProviderProfileImportItem{p.item(profile)}})
	if err == nil && response.GetImported() {
		return nil
	}
	if _, missing := p.storedProfile(ctx, profile.GetId()); missing == nil {
		return status.Error(codes.Aborted, "another server imported it first")
	}
	if err != nil {
		return err
	}
	return rejection(response.GetDiagnostics())
}

func (p *pass) updateProfile(ctx context.Context, profile *pb.ProviderProfile, resourceVersion uint64) error {
	response, err := p.client.UpdateProviderProfiles(ctx, &pb.UpdateProviderProfilesRequest{
		Id: profile.GetId(), Profile: p.item(profile), ExpectedResourceVersion: resourceVersion,
	})
	if err != nil || response.GetUpdated() {
		return err
	}
	return rejection(response.GetDiagnostics())
}

func rejection(diagnostics []*pb.ProviderProfileDiagnostic) error {
	reasons := []string{"the gateway rejected it"}
	for _, d := range diagnostics {
		reasons = append(reasons, d.GetField()+": "+d.GetMessage())
	}
	return status.Error(codes.InvalidArgument, strings.Join(reasons, "; "))
}
