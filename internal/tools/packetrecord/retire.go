package packetrecord

import (
	"cmp"
	"maps"
	"slices"
)

// A retirer builds the next record: the sources, and what the old record has that they have not.
type retirer struct {
	old, next *Schema
	// names maps a type of the old record to its name in the next.
	names map[string]string
}

func (c *comparison) nextRecord() *Schema {
	r := retirer{old: c.old, next: &Schema{packets: slices.Clone(c.now.packets), types: map[string]*wireType{}}, names: map[string]string{}}
	for name, t := range c.now.types {
		r.next.types[name] = &wireType{kind: t.kind, members: slices.Clone(t.members)}
	}
	pairings := slices.SortedFunc(maps.Keys(c.visited), func(a, b pairing) int {
		return cmp.Or(cmp.Compare(a.old, b.old), cmp.Compare(a.now, b.now))
	})
	pairings = slices.DeleteFunc(pairings, func(p pairing) bool { return p.in != c.now })
	for _, p := range pairings {
		if r.names[p.old] == "" || p.old == p.now {
			r.names[p.old] = p.now
		}
	}
	for _, p := range pairings {
		r.retireMembers(c.old.types[p.old], r.next.types[p.now])
	}
	for _, p := range c.old.packets {
		if _, taken := r.next.withID(p.id); !taken {
			p.retired, p.message = true, r.keepType(p.message)
			r.next.packets = append(r.next.packets, p)
		}
	}
	return r.next
}

func (r *retirer) retireMembers(old, next *wireType) {
	for _, m := range old.members {
		if _, taken := next.successor(m); !taken {
			m.retired, m.typeName = true, r.keepType(m.typeName)
			next.members = append(next.members, m)
		}
	}
}

// keepType returns the name in the next record of a type that something retired refers to. A type that
// has no successor is copied, with a prime after its name if another type now has that name.
func (r *retirer) keepType(name string) string {
	if name == "" || r.names[name] != "" {
		return r.names[name]
	}
	free := name
	for r.next.types[free] != nil {
		free += "'"
	}
	kept := &wireType{kind: r.old.types[name].kind}
	r.names[name], r.next.types[free] = free, kept
	for _, m := range r.old.types[name].members {
		m.typeName = r.keepType(m.typeName)
		kept.members = append(kept.members, m)
	}
	return free
}
