package db

import (
	"regexp"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/procs"
)

// Settings, temporary tables and session locks outlive a call, and so would affect the other calls in
// its batch and the connection's later calls. Resetting the session after every call would add much to
// the cost of a small write. So the layer reads the routines' source to decide which calls need a
// reset. A needless reset only costs speed.
var (
	// Strings are matched so that a -- inside one is not taken for a comment. They are kept, as they may be executed.
	stringOrComment = regexp.MustCompile(`(?s)[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/`)
	changesSession  = regexp.MustCompile(`(^|[;'$]|\b(begin|then|else|loop)\b)\s*(set|reset|listen|prepare|discard|load)\s+[\w"'%]` +
		`|\b(set_config|pg_temp|pg_(try_)?advisory_(un)?lock(_shared|_all)?)\b` +
		`|\b(create|replace|into)\s+((global|local)\s+)?temp(orary)?\s+[\w"'%]+\s*[\w"'%(|]|\bwith\s+hold\b|\bupdate\s+(pg_catalog\.)?pg_settings\b`)
	// This matches INTO a variable named temp, which is not a temporary table.
	intoVariable = regexp.MustCompile(`\binto\s+temp\s+from\b`)
	identifier   = regexp.MustCompile(`"[^"]+"|[\pL\pN_]+`)
)

// A routineSet holds routines by their lower-case names, without the schema.
type routineSet struct {
	names map[string]bool
	all   bool
}

func (s *routineSet) has(name string) bool { return s.all || s.names[name] }

// routinesToIsolate returns the routines that may change their session, and those that may call one.
func routinesToIsolate(sources []procs.RoutineSourcesRow) *routineSet {
	set := &routineSet{names: map[string]bool{}}
	callers := map[string][]string{} // by a word in their source
	var found []string
	for _, s := range sources {
		name := strings.ToLower(s.Name)
		code := stringOrComment.ReplaceAllStringFunc(strings.ToLower(s.Source), func(token string) string {
			if token[0] == '-' || token[0] == '/' {
				return " "
			}
			return token
		})
		if s.Language != "sql" && s.Language != "plpgsql" || changesSession.MatchString(intoVariable.ReplaceAllString(code, " ")) {
			found = append(found, name)
		}
		for _, word := range identifier.FindAllString(code, -1) {
			word = strings.Trim(word, `"`)
			callers[word] = append(callers[word], name)
		}
	}
	if len(found) > 0 {
		found = append(found, callers["execute"]...) // Dynamic SQL may call anything.
	}
	for i := 0; i < len(found); i++ {
		if name := found[i]; !set.names[name] {
			set.names[name] = true
			found = append(found, callers[name]...)
		}
	}
	for _, s := range sources {
		set.all = set.all || s.Implicit && set.names[strings.ToLower(s.Name)]
	}
	return set
}
