package model

import (
	"go/token"
	"slices"

	"github.com/lamina-mmo/lamina/sqlgen/internal/existing"
)

// keepNames gives each SQL object the Go name that it has in the existing package. It then takes that package's
// other names too, so that code which uses the name of something that is gone fails to compile.
// It returns the earlier form of each stub that has one.
func (b *builder) keepNames(global scope) map[*Stub]existing.Stub {
	earlier := b.matchStubs()
	for _, s := range b.Stubs {
		s.GoName = global.keep(earlier[s].Name)
		if s.OwnsRow() {
			s.Row.Name = global.keep(earlier[s].Row.Name)
		}
	}
	for _, d := range b.Types {
		old := b.Existing.Types[d.SQL.SQLName]
		if d.Fields != nil || d.IsEnum() {
			d.Name = global.keep(old.Name)
		}
		for _, v := range d.Values {
			v.Name = global.keep(old.Constants[v.Label])
		}
	}
	for _, e := range b.Errors {
		e.Name = global.keep(b.Existing.Errors[e.Code])
	}
	for _, name := range b.Existing.Names {
		global[name] = true
	}
	return earlier
}

// keep takes an earlier name and returns it. It returns nothing if there was none, or if it cannot be used.
func (s scope) keep(name string) string {
	if !token.IsExported(name) || s[name] {
		return ""
	}
	s[name] = true
	return name
}

// matchStubs finds the earlier form of each routine: the overload with the same types or, among the overloads
// that are gone, the one that it replaces. A match counts only if neither side has another as good.
func (b *builder) matchStubs() map[*Stub]existing.Stub {
	sameType := func(p *Parameter, old existing.Member) bool { return p.Type.SQL == old.Type }
	sameName := func(p *Parameter, old existing.Member) bool {
		return withoutPrefix(p.label) == withoutPrefix(old.SQLName)
	}
	matched := map[*Stub]existing.Stub{}
	added, gone := slices.Clone(b.Stubs), slices.Clone(b.Existing.Stubs)
	for _, alike := range []func(now []*Parameter, old []existing.Member) bool{
		func(now []*Parameter, old []existing.Member) bool { return slices.EqualFunc(now, old, sameType) },
		func(now []*Parameter, old []existing.Member) bool { return slices.EqualFunc(now, old, sameName) },
		func(now []*Parameter, old []existing.Member) bool {
			return len(now) > len(old) && slices.EqualFunc(now[:len(old)], old, sameName)
		},
		func([]*Parameter, []existing.Member) bool { return true },
	} {
		fits := func(s *Stub, old existing.Stub) bool {
			return s.SQLName == old.Routine && alike(s.Parameters, old.Parameters)
		}
		for _, s := range slices.Clone(added) {
			i := only(gone, func(old existing.Stub) bool { return fits(s, old) })
			if i < 0 {
				continue
			}
			if j := only(added, func(other *Stub) bool { return fits(other, gone[i]) }); j >= 0 {
				matched[s] = gone[i]
				added, gone = slices.Delete(added, j, j+1), slices.Delete(gone, i, i+1)
			}
		}
	}
	return matched
}

// only returns the index of the one element that passes a test, or -1 if none or several do.
func only[T any](list []T, test func(T) bool) int {
	i := slices.IndexFunc(list, test)
	if i < 0 || slices.ContainsFunc(list[i+1:], test) {
		return -1
	}
	return i
}

// keepMembers is keepNames for the fields of one struct. It returns the name that each keeps, which is empty
// for a new one. An argument that only gains or loses a prefix, as from p_id to id, is the same argument.
func keepMembers[T any](members []T, sqlName func(T) string, shorten func(string) string, earlier []existing.Member, taken scope) []string {
	kept := make([]string, len(members))
	for _, key := range []func(string) string{func(name string) string { return name }, shorten} {
		for i, member := range members {
			for _, old := range earlier {
				if kept[i] == "" && key(old.SQLName) == key(sqlName(member)) {
					kept[i] = taken.keep(old.Name)
				}
			}
		}
	}
	for _, old := range earlier {
		taken[old.Name] = true
	}
	return kept
}
