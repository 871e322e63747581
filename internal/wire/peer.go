package wire

import (
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/internal/wire/extensionv1"
)

// protocolMajor is the version of OpenShell's extension protocol that sluice speaks.
const protocolMajor = 1

// OwnMetadata describes sluice as an OpenShell extension with that one capability.
func OwnMetadata(capability string) *extensionv1.PeerMetadata {
	return &extensionv1.PeerMetadata{
		ProtocolVersion:       &extensionv1.ProtocolVersion{Major: protocolMajor},
		ImplementationName:    "sluice",
		ImplementationVersion: version.String(),
		SupportedCapabilities: []string{capability},
		RequiredCapabilities:  []string{capability},
	}
}

// CheckPeer returns a gRPC status if OpenShell and such an extension cannot work together.
func CheckPeer(peer *extensionv1.PeerMetadata, capability string) error {
	if major := peer.GetProtocolVersion().GetMajor(); major != protocolMajor {
		return status.Errorf(codes.FailedPrecondition, "sluice speaks extension protocol %d, not %d", protocolMajor, major)
	}
	for _, required := range peer.GetRequiredCapabilities() {
		if required != capability {
			return status.Errorf(codes.FailedPrecondition, "sluice does not support the capability %.128q", required)
		}
	}
	if !slices.Contains(peer.GetSupportedCapabilities(), capability) {
		return status.Errorf(codes.FailedPrecondition, "sluice requires the capability %q", capability)
	}
	return nil
}
