package gatewaytest

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

// SetProfile stores a profile as it is. One without a resource version counts as built in.
func (g *Gateway) SetProfile(profile *pb.ProviderProfile) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.store(profile)
}

func (g *Gateway) store(profile *pb.ProviderProfile) {
	if g.profiles == nil {
		g.profiles = map[string]*pb.ProviderProfile{}
	}
	g.profiles[profile.Id] = profile
}

// Profile returns the profile of that id, or nil.
func (g *Gateway) Profile(id string) *pb.ProviderProfile {
	g.mu.Lock()
	defer g.mu.Unlock()
	return proto.CloneOf(g.profiles[id])
}

// GetProviderProfile implements the RPC.
func (g *Gateway) GetProviderProfile(_ context.Context, r *pb.GetProviderProfileRequest) (*pb.ProviderProfileResponse, error) {
	profile := g.Profile(r.Id)
	if profile == nil {
		return nil, status.Error(codes.NotFound, "provider profile not found")
	}
	profile.Source, profile.Scope = "user", "platform"
	return &pb.ProviderProfileResponse{Profile: profile}, nil
}

// ImportProviderProfiles implements the RPC for one profile. It rejects the id "invalid".
func (g *Gateway) ImportProviderProfiles(_ context.Context, r *pb.ImportProviderProfilesRequest) (*pb.ImportProviderProfilesResponse, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	profile := r.Profiles[0].Profile
	if g.profiles[profile.Id] != nil || profile.Id == "invalid" {
		return &pb.ImportProviderProfilesResponse{Diagnostics: []*pb.ProviderProfileDiagnostic{{Field: "id", Message: "not available"}}}, nil
	}
	profile.ResourceVersion = 1
	g.store(profile)
	g.tally.ProfileWrites++
	return &pb.ImportProviderProfilesResponse{Imported: true}, nil
}

// UpdateProviderProfiles implements the RPC.
func (g *Gateway) UpdateProviderProfiles(_ context.Context, r *pb.UpdateProviderProfilesRequest) (*pb.UpdateProviderProfilesResponse, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.ExpectedResourceVersion != g.profiles[r.Id].GetResourceVersion() {
		return nil, status.Error(codes.Aborted, "the profile has changed")
	}
	r.Profile.Profile.ResourceVersion = r.ExpectedResourceVersion + 1
	g.store(r.Profile.Profile)
	g.tally.ProfileWrites++
	return &pb.UpdateProviderProfilesResponse{Updated: true}, nil
}
