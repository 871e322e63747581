package upstream

import (
	"net"
	"net/netip"
	"strings"
	"testing"
)

// The guard is only asked here. Nothing is dialled.
func TestGuard(t *testing.T) {
	check := func(g guard, addresses string, passes bool) {
		for address := range strings.FieldsSeq(addresses) {
			if err := g.control("tcp", net.JoinHostPort(address, "443"), nil); (err == nil) != passes {
				t.Errorf("%s with %v allowed: %v", address, g, err)
			}
		}
	}
	check(nil, `203.0.113.7 100.63.255.255 100.128.0.0 172.32.0.1 2001:db8::1 64:ff9b::203.0.113.7`, true)
	check(nil, `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 100.127.255.255
		192.0.0.8 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:203.0.113.7
		fe80::1 fe80::1%eth0 fc00::1 fd00::1 fec0::1 ff02::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2002::1%eth0 name`, false)
	allowed := guard{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00::/8")}
	check(allowed, `10.1.2.3 ::ffff:10.1.2.3 fd00::1 203.0.113.7`, true)
	check(allowed, `10.2.0.1 127.0.0.1 fc00::1`, false)
}
