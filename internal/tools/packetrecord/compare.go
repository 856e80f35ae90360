package packetrecord

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/tools/record"
)

// A Result is the outcome of [Compare].
type Result struct {
	record.Comparison
	// ReusesID says that one of the breaks calls for a free id.
	ReusesID bool
}

// An audience is those whom a change breaks.
type audience int

const (
	clients audience = 1 << iota
	servers
)

func (a audience) String() string {
	return map[audience]string{
		clients:           "shipped clients",
		servers:           "old servers in a rolling upgrade",
		clients | servers: "shipped clients, and old servers in a rolling upgrade",
	}[a]
}

func (p packet) route() string { return p.name[:4] }

func (p packet) kind() string { return p.name[len(p.name)-3:] }

func (p packet) audience() audience {
	if strings.Contains(p.route(), "CL") {
		return clients
	}
	return servers
}

// A comparison collects what differs between a record and the sources.
type comparison struct {
	old, now *Schema
	module   Module
	breaks   map[string]audience
	warnings map[string]bool
	reusesID bool
	// visited has each pair of types that has been compared, and for whom.
	visited map[pairing]audience
}

// A pairing is a type of the record, and the type that now stands in its place.
type pairing struct {
	old, now string
	in       *Schema // the folder that has the new type
}

// Compare holds the sources of one folder of a module against its record. It changes neither.
func Compare(old, now *Schema, module Module) Result {
	c := &comparison{old: old, now: now, module: module, breaks: map[string]audience{}, warnings: map[string]bool{}, visited: map[pairing]audience{}}
	for _, p := range old.packets {
		if p.retired {
			c.compareRetiredPacket(p)
		} else {
			c.comparePacket(p)
		}
	}
	for _, p := range now.packets {
		c.checkNewID(p)
	}
	result := Result{ReusesID: c.reusesID}
	result.Entries, result.Warnings = c.nextRecord().entries(), slices.Sorted(maps.Keys(c.warnings))
	for _, change := range slices.Sorted(maps.Keys(c.breaks)) {
		result.Breaks = append(result.Breaks, fmt.Sprintf("%s, which breaks %s", change, c.breaks[change]))
	}
	return result
}

func (c *comparison) report(whom audience, format string, args ...any) {
	c.breaks[fmt.Sprintf(format, args...)] |= whom
}

func (c *comparison) warnOfRename(what, from, to string) {
	c.warnings[fmt.Sprintf("%s %s is now named %s: that is safe only if it still means the same", what, from, to)] = true
}

func (c *comparison) comparePacket(old packet) {
	whom := old.audience()
	if now, ok := c.now.named(old.name); ok {
		if now.id != old.id {
			c.report(whom, "the packet %s changed its id from %d to %d", old.name, old.id, now.id)
		}
		c.compareTypes(pairing{old.message, now.message, c.now}, whom)
		return
	}
	for _, other := range c.module.Sources {
		if moved, ok := other.named(old.name); ok && moved.id == old.id {
			c.compareTypes(pairing{old.message, moved.message, other}, whom)
			return
		}
	}
	heir, taken := c.now.withID(old.id)
	_, heirIsOld := c.old.named(heir.name)
	switch {
	case !taken || heirIsOld:
		c.report(whom, "the packet %s (id %d) was removed", old.name, old.id)
	case heir.route() != old.route() || heir.kind() != old.kind():
		c.reportReuse(heir, old)
	default:
		c.warnOfRename("the packet", old.name, heir.name)
		c.compareTypes(pairing{old.message, heir.message, c.now}, whom)
	}
}

func (c *comparison) compareRetiredPacket(old packet) {
	switch heir, taken := c.now.withID(old.id); {
	case !taken:
	case heir.name != old.name:
		c.reportReuse(heir, old)
	default:
		c.compareTypes(pairing{old.message, heir.message, c.now}, old.audience())
	}
}

// checkNewID reports a packet that takes an id which another folder has retired.
func (c *comparison) checkNewID(now packet) {
	if _, known := c.old.withID(now.id); known {
		return
	}
	for _, other := range c.module.Records {
		if old, ok := other.withID(now.id); ok && old.retired && old.name != now.name {
			c.reportReuse(now, old)
		}
	}
}

func (c *comparison) reportReuse(now, old packet) {
	c.reusesID = true
	c.report(old.audience(), "the packet %s reuses the id %d, which %s had", now.name, now.id, old.name)
}

// compareTypes goes by structure, as the name of a type is not sent.
func (c *comparison) compareTypes(types pairing, whom audience) {
	if c.visited[types]&whom != 0 {
		return
	}
	c.visited[types] |= whom
	for _, m := range c.old.types[types.old].members {
		c.compareMember(types, m, whom)
	}
}

func (c *comparison) compareMember(types pairing, old member, whom audience) {
	owner, what := types.in.types[types.now], "the field"
	if owner.kind == enumKind {
		what = "the enum value"
	}
	prefix := strings.TrimPrefix(types.now, ".") + "."
	subject := what + " " + prefix + old.name
	namesake, nameStays := owner.named(old.name)
	now, numberStays := owner.successor(old)
	switch {
	case old.retired && !numberStays:
	case old.retired && (now.name != old.name || !sameType(old, now)):
		c.report(whom, "%s %s reuses the number %d, which the removed %s had", what, prefix+now.name, now.number,
			strings.TrimSpace(old.typeText()+" "+old.name))
	case !old.retired && nameStays && namesake.number != old.number && sameType(old, namesake):
		c.report(whom, "%s changed its number from %d to %d", subject, old.number, namesake.number)
	case !numberStays:
		if !owner.reserved(old.number) {
			c.report(whom, "%s was removed without \"reserved %d;\"", subject, old.number)
		}
	case !sameType(old, now):
		c.report(whom, "%s (number %d) changed its type from %s to %s", subject, old.number, old.typeText(), now.typeText())
	default:
		if now.name != old.name {
			c.warnOfRename(what, prefix+old.name, now.name)
		}
		if c.changesOneof(types, old, now) {
			c.report(whom, "%s moved from %s to %s", subject, oneofText(old), oneofText(now))
		}
		if old.typeName != "" {
			c.compareTypes(pairing{old.typeName, now.typeName, types.in}, whom)
		}
	}
}

// sameType does not look into messages and enums. Two well-known types always differ, although
// Timestamp and Duration, for example, have the same fields.
func sameType(old, now member) bool {
	const wellKnown = ".google.protobuf."
	if strings.HasPrefix(old.typeName, wellKnown) && strings.HasPrefix(now.typeName, wellKnown) && strings.TrimRight(old.typeName, "'") != now.typeName {
		return false
	}
	return old.form == now.form
}

// changesOneof reports whether a field now excludes other fields than it did. A oneof may be renamed.
func (c *comparison) changesOneof(types pairing, old, now member) bool {
	if old.oneof == now.oneof {
		return false
	}
	return old.oneof == "" || now.oneof == "" || slices.ContainsFunc(c.old.types[types.old].members, func(other member) bool {
		successor, stays := types.in.types[types.now].successor(other)
		return stays && !other.retired && (other.oneof == old.oneof) != (successor.oneof == now.oneof)
	})
}

func oneofText(m member) string {
	if m.oneof == "" {
		return "outside any oneof"
	}
	return "the oneof " + m.oneof
}
