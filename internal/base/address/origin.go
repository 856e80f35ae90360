package address

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Origins are the web pages that may open a WebSocket. With none listed, they
// are the pages that were served from loopback.
type Origins []origin

// The zero origin matches every origin.
type origin struct{ scheme, host, port string }

// localFiles is the Origin header of a page that was loaded from disk, as in Electron.
const localFiles = "file://"

// ParseOrigins reads a list of *, file://, SCHEME://HOST[:PORT] and SCHEME://*.DOMAIN[:PORT].
// Its error starts with "must list", so that the caller can put a setting's name in front.
func ParseOrigins(list []string) (origins Origins, err error) {
	for _, item := range list {
		o, ok := parseOrigin(item)
		if item != "*" && (!ok || strings.Contains(strings.TrimPrefix(o.host, "*."), "*")) {
			return nil, fmt.Errorf("must list origins such as https://example.com, https://*.example.com, file:// or *, and %q is none", item)
		}
		origins = append(origins, o)
	}
	return origins, nil
}

func parseOrigin(text string) (origin, bool) {
	if strings.EqualFold(text, localFiles) {
		return origin{scheme: "file"}, true
	}
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Hostname() == "" || u.User != nil || u.RequestURI() != "/" || u.Fragment != "" {
		return origin{}, false
	}
	o := origin{u.Scheme, u.Hostname(), u.Port()}
	if o.scheme == "http" && o.port == "80" || o.scheme == "https" && o.port == "443" {
		o.port = ""
	}
	return o, true
}

// SameHost reports whether an Origin header names the server in the Host header. React
// Native, and some other libraries that run no web page, fill in Origin in that way.
func SameHost(originHeader, hostHeader string) bool {
	page, ok := parseOrigin(originHeader)
	server, _ := parseOrigin(page.scheme + "://" + hostHeader)
	return ok && page.host != "" && page == server
}

// Allow reports whether a page with this Origin header may connect.
func (origins Origins) Allow(header string) bool {
	page, _ := parseOrigin(header)
	if len(origins) == 0 {
		addr, _ := netip.ParseAddr(page.host)
		return page.host == "localhost" || addr.IsLoopback()
	}
	return slices.ContainsFunc(origins, func(o origin) bool {
		domain, wild := strings.CutPrefix(o.host, "*")
		return o == origin{} || o == page ||
			wild && o.scheme == page.scheme && o.port == page.port && strings.HasSuffix(page.host, domain)
	})
}
