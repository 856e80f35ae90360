package compat

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A manual is all that shows a studio the Go API.
type manual struct {
	pages    []string // Markdown
	examples []string // Go
}

// aboutLamina lists the pages that describe Lamina's own source, and not how to use it.
var aboutLamina = []string{"architecture.md", "compatibility.md", "contributing.md"}

func readManual(root string) manual {
	m := manual{pages: []string{readFile(filepath.Join(root, "README.md"))}}
	for _, page := range slices.Concat(must(filepath.Glob(filepath.Join(root, "docs", "*.md"))), must(filepath.Glob(filepath.Join(root, "docs", "*", "*.md")))) {
		if !slices.Contains(aboutLamina, filepath.Base(page)) {
			m.pages = append(m.pages, readFile(page))
		}
	}
	for _, example := range []string{"game", "cli/internal/starter/template"} {
		err := fs.WalkDir(os.DirFS(root), example, func(file string, _ fs.DirEntry, err error) error {
			if err == nil && path.Ext(strings.TrimSuffix(file, ".tmpl")) == ".go" {
				m.examples = append(m.examples, readFile(filepath.Join(root, file)))
			}
			return err
		})
		if err != nil {
			panic(err)
		}
	}
	m.examples = slices.DeleteFunc(m.examples, func(code string) bool { return strings.HasPrefix(code, "// Code generated") })
	return m
}

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)$(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	selector  = regexp.MustCompile(`\b[a-z]+\.[A-Z]\w*`)
	// bareName matches the Handle of `Handle(f, h)` and the Zone of `Zone.Near`.
	bareName = regexp.MustCompile(`^\*?([A-Z]\w*)`)
	// standsFor matches the fact of a constant or an alias, and captures its type.
	standsFor = regexp.MustCompile(`^\S+ (?:const|type =) ([\w/]+\.\w+)`)
	errorCode = regexp.MustCompile(`^packets\.\w+ const untyped string = "(\w+)"$`)
)

// subject returns the package-level name that a fact of the Go API is about, such as layers/user.Turn.
func subject(fact string) string { return qualified.FindString(fact) }

// shown returns the facts about the names that the manual shows, and about all that a game needs to
// use those. docs/reference/compatibility.md states this rule.
func (m manual) shown(facts []string) []string {
	names := m.mentions(facts)
	// Each round adds the names in the facts of those that are known, until there are no new ones.
	for count := 0; count < len(names); {
		count = len(names)
		for _, fact := range facts {
			if typed := standsFor.FindStringSubmatch(fact); names[subject(fact)] || typed != nil && names[typed[1]] {
				for _, name := range qualified.FindAllString(fact, -1) {
					names[name] = true
					names[strings.Replace(name, ".", ".New", 1)] = true // its constructor, if it has one
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return !names[subject(fact)] })
}

// mentions returns the package-level names that the manual shows directly.
func (m manual) mentions(facts []string) map[string]bool {
	names := map[string]bool{}
	bySelector := map[string][]string{} // world.Entity may mean client/world's or server/world's
	text := strings.Join(m.pages, "\n")
	for _, fact := range facts {
		name := subject(fact)
		if short := path.Base(name); !slices.Contains(bySelector[short], name) {
			bySelector[short] = append(bySelector[short], name)
		}
		// docs/reference/packets.md lists all of packets/pb, and the manual shows an error code by its text.
		code := errorCode.FindStringSubmatch(fact)
		if strings.HasPrefix(name, "packets/pb.") || code != nil && strings.Contains(text, "`"+code[1]+"`") {
			names[name] = true
		}
	}
	// note marks the names that code has, and returns the paths of their packages.
	note := func(code string) (packages []string) {
		for _, short := range selector.FindAllString(code, -1) {
			for _, name := range bySelector[short] {
				names[name] = true
				packages = append(packages, strings.TrimSuffix(name, path.Ext(name)))
			}
		}
		return packages
	}
	note(strings.Join(m.examples, "\n"))
	for _, page := range m.pages {
		goCode, spans := codeOf(page)
		packages := note(goCode + strings.Join(spans, "\n"))
		// A span that is an import path, such as client/fixed, also makes the page one about that package.
		packages = slices.Compact(slices.Sorted(slices.Values(append(packages, spans...))))
		for _, span := range spans {
			if bare := bareName.FindStringSubmatch(span); bare != nil {
				for _, pkg := range packages {
					names[pkg+"."+bare[1]] = true
				}
			}
		}
	}
	return names
}

// codeOf returns the text of a page's Go blocks, and its code spans.
func codeOf(page string) (goCode string, spans []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "go" {
			goCode += block[2]
		}
	}
	for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		spans = append(spans, span[1])
	}
	return goCode, spans
}

func TestOnlyWhatTheManualShowsIsRecorded(t *testing.T) {
	m := manual{
		pages: []string{
			"Call `user.Plan(t)`, or `Sleep`. It may fail with `BUSY`. Center is no code.\n```go\nuser.Ask(t)\n```\n```sh\nuser.Post\n```\n",
			"`Post` is on a page about no package, and `c.Center` is a field.",
			"`client/fixed` has `Sin`.",
		},
		examples: []string{"user.Await(t)"},
	}
	shown := []string{
		"client/fixed.Sin func()",
		"layers/user.Ask func()",
		"layers/user.Await func()",
		"layers/user.Sleep func()",
		"layers/user.Plan func() []layers/user.Member",
		"layers/user.Member type struct",
		"layers/user.NewMember func() layers/user.Member",
		"layers/user.Member*.State func() layers/user.State",
		"layers/user.State type string",
		`layers/user.Dead const layers/user.State = "dead"`,
		"hostmap.State type = layers/user.State",
		`packets.Busy const untyped string = "BUSY"`,
		"packets/pb.Room type struct",
	}
	others := []string{
		"layers/user.Post func(layers/user.Member)",
		"layers/user.Center func()",
		"layers/queue.Plan func()",
		`packets.Idle const untyped string = "IDLE"`,
	}
	if got := m.shown(slices.Concat(shown, others)); !slices.Equal(got, shown) {
		t.Errorf("lacks %q, and has %q too", broken(shown, got), broken(got, shown))
	}
}
