package clustertest

import (
	"strings"

	"github.com/lamina-mmo/lamina/packets"
)

var (
	routes = map[string]packets.Route{
		"CLCL": packets.CLCL, "CLGS": packets.CLGS, "GSCL": packets.GSCL, "GSGS": packets.GSGS, "GSCS": packets.GSCS, "CSGS": packets.CSGS,
	}
	kinds = map[string]packets.Kind{"REQ": packets.REQ, "ACK": packets.ACK, "NOT": packets.NOT}
)

// Info describes a packet that a test declares by hand. It takes the route and the kind
// from a name such as CLGS_HEAL_REQ, as `lamina gen` does, and panics if either is missing.
func Info(id uint16, name string) packets.Info {
	route, _, _ := strings.Cut(name, "_")
	info := packets.Info{ID: id, Route: routes[route], Kind: kinds[name[strings.LastIndex(name, "_")+1:]], Name: name}
	if info.Route == 0 || info.Kind == 0 {
		panic("clustertest: " + name + " is not of the form ROUTE_NAME_KIND")
	}
	return info
}
