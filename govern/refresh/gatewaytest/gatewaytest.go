// Package gatewaytest is a stand-in for an OpenShell gateway, for tests.
package gatewaytest

import (
	"context"
	"maps"
	"net"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/wire/datamodelv1"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

// maxPage is less than a caller is likely to ask for, as a gateway's may be.
const maxPage = 37

// Gateway keeps sandboxes and profiles in memory. Set its fields before Serve.
type Gateway struct {
	pb.UnimplementedOpenShellServer

	// Intercept does what the interceptors would: fills in an update, or refuses it.
	Intercept func(context.Context, *pb.UpdateConfigRequest) error
	// ConflictEvery, if set, lets somebody else change the sandbox just before one update in so many.
	ConflictEvery int

	mu        sync.Mutex
	sandboxes []*pb.Sandbox
	profiles  map[string]*pb.ProviderProfile
	tally     Tally
}

// Tally counts what has happened at a gateway.
type Tally struct {
	// Lists counts the listings that came to their last page.
	Lists int
	// Of the sandbox updates that were Asked, some were Aborted and some Applied, and of those some Lowered a revision.
	Asked, Aborted, Applied, Lowered int
	ProfileWrites                    int
	// Revisions counts sandboxes by their revision.
	Revisions map[int]int
}

// Serve answers on loopback until the test ends, and returns the address.
func (g *Gateway) Serve(t testing.TB, options ...grpc.ServerOption) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(options...)
	pb.RegisterOpenShellServer(server, g)
	go func() { _ = server.Serve(listener) }() // callers notice if it fails
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

// Add stores a sandbox.
func (g *Gateway) Add(workspace, name string, phase pb.SandboxPhase, annotations map[string]string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	meta := &datamodelv1.ObjectMeta{
		Id: "id-" + strconv.Itoa(len(g.sandboxes)), Name: name, Workspace: workspace, ResourceVersion: 1, Annotations: map[string]string{},
	}
	maps.Copy(meta.Annotations, annotations)
	g.sandboxes = append(g.sandboxes, &pb.Sandbox{Metadata: meta, Status: &pb.SandboxStatus{Phase: phase}})
}

// Tally returns the counts so far.
func (g *Gateway) Tally() Tally {
	g.mu.Lock()
	defer g.mu.Unlock()
	tally := g.tally
	tally.Revisions = map[int]int{}
	for _, sandbox := range g.sandboxes {
		tally.Revisions[revision(sandbox.Metadata)]++
	}
	return tally
}

func revision(meta *datamodelv1.ObjectMeta) int {
	n, _ := strconv.Atoi(meta.Annotations[provenance.AnnotationPolicyVersion]) // 0 without one
	return n
}

func (g *Gateway) find(name string, scope *datamodelv1.WorkspaceSelector) (*pb.Sandbox, error) {
	for _, sandbox := range g.sandboxes {
		if sandbox.Metadata.Name == name && sandbox.Metadata.Workspace == scope.GetWorkspace() {
			return sandbox, nil
		}
	}
	return nil, status.Error(codes.NotFound, "sandbox not found")
}

// GetGatewayInfo names the driver "docker".
func (g *Gateway) GetGatewayInfo(context.Context, *pb.GetGatewayInfoRequest) (*pb.GetGatewayInfoResponse, error) {
	return &pb.GetGatewayInfoResponse{ComputeDrivers: []*pb.ComputeDriverInfo{{Name: "docker"}}}, nil
}

// GetSandbox implements the RPC.
func (g *Gateway) GetSandbox(_ context.Context, r *pb.GetSandboxRequest) (*pb.SandboxResponse, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sandbox, err := g.find(r.Name, r.WorkspaceScope)
	return &pb.SandboxResponse{Sandbox: proto.CloneOf(sandbox)}, err
}

// ListSandboxes implements the RPC.
func (g *Gateway) ListSandboxes(_ context.Context, r *pb.ListSandboxesRequest) (*pb.ListSandboxesResponse, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	page := new(pb.ListSandboxesResponse)
	start, _ := strconv.Atoi(r.PageToken) // 0 for the first page
	for i, sandbox := range g.sandboxes[start:] {
		if len(page.Sandboxes) == min(int(r.PageSize), maxPage) {
			page.NextPageToken = strconv.Itoa(start + i)
			return page, nil
		}
		if r.WorkspaceScope.GetAllWorkspaces() != nil || r.WorkspaceScope.GetWorkspace() == sandbox.Metadata.Workspace {
			page.Sandboxes = append(page.Sandboxes, proto.CloneOf(sandbox))
		}
	}
	g.tally.Lists++
	return page, nil
}

// UpdateConfig implements the RPC. Like OpenShell, it checks the resource
// version after the interceptors have run, and only if one is given.
func (g *Gateway) UpdateConfig(ctx context.Context, r *pb.UpdateConfigRequest) (*pb.UpdateConfigResponse, error) {
	refusal := g.Intercept(ctx, r)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tally.Asked++; refusal != nil {
		return nil, refusal
	}
	sandbox, err := g.find(r.Sandbox, r.WorkspaceScope)
	if err != nil {
		return nil, err
	}
	meta := sandbox.Metadata
	if g.ConflictEvery > 0 && g.tally.Asked%g.ConflictEvery == 0 {
		meta.ResourceVersion++
	}
	if r.ExpectedResourceVersion != 0 && r.ExpectedResourceVersion != meta.ResourceVersion {
		g.tally.Aborted++
		return nil, status.Error(codes.Aborted, "the sandbox has changed")
	}
	if r.Policy == nil {
		return nil, status.Error(codes.InvalidArgument, "nothing to update")
	}
	before := revision(meta)
	maps.Copy(meta.Annotations, r.Annotations)
	meta.ResourceVersion++
	if g.tally.Applied++; revision(meta) < before {
		g.tally.Lowered++
	}
	return &pb.UpdateConfigResponse{Annotations: maps.Clone(meta.Annotations)}, nil
}
