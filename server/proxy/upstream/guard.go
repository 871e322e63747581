package upstream

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

// ErrPrivateAddress refuses a page that is not on the public internet.
var ErrPrivateAddress = errors.New("the page's address is not a public one")

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// An address under nat64 leads to the IPv4 address that it ends with.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// notPublic lists what netip counts as global and not private, but is not the internet's.
	notPublic = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carriers' NAT
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 can tunnel to any IPv4 address
		netip.MustParsePrefix("2002::/16"),
	}
)

// guard holds the networks beyond the public internet in which pages may be.
type guard []netip.Prefix

// control is a net.Dialer's Control. It judges the very address that is dialled,
// so no spelling of a host and no answer from DNS can get round it.
func (allowed guard) control(_, address string, _ syscall.RawConn) error {
	dialled, err := netip.ParseAddrPort(address)
	if ip := dialled.Addr().WithZone(""); err != nil || !isPublic(ip) && !within(allowed, ip.Unmap()) {
		return ErrPrivateAddress
	}
	return nil
}

func isPublic(ip netip.Addr) bool {
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return (ip.Is4() || globalIPv6.Contains(ip)) && ip.IsGlobalUnicast() && !ip.IsPrivate() && !within(notPublic, ip)
}

func within(networks []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(ip) })
}
