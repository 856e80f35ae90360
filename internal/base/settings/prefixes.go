package settings

import (
	"fmt"
	"net/netip"
)

// Prefixes parses a setting that lists addresses and CIDR ranges. It skips what
// is neither, which Load has refused already. IPv4 comes out in its own form, so
// compare it with addresses that are unmapped.
func Prefixes(list []string) (prefixes []netip.Prefix) {
	for _, item := range list {
		if prefix, err := parsePrefix(item); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	if err != nil {
		return prefix, fmt.Errorf("must list addresses or CIDR ranges, such as 10.0.0.0/8, and %q is neither", text)
	}
	prefix = prefix.Masked()
	if prefix.Addr().Is4In6() {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix, nil
}
