package model

import (
	"regexp"
	"slices"
	"strings"
)

// A comment is a SQL COMMENT: prose, and lines that start with a tag.
type comment struct {
	doc      string
	internal bool
	nullable []string
	raises   []raise
}

var tagLine = regexp.MustCompile(`^@(internal|nullable|raises|unchecked)\b\s*(.*)$`)

func parseComment(text string) comment {
	var c comment
	var prose []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		tag := tagLine.FindStringSubmatch(strings.TrimSpace(line))
		switch {
		case tag == nil:
			prose = append(prose, line)
		case tag[1] == "internal":
			c.internal = true
		case tag[1] == "unchecked": // This tag is for package bodycheck.
		case tag[1] == "nullable":
			for name := range strings.SplitSeq(tag[2], ",") {
				c.nullable = append(c.nullable, strings.ReplaceAll(strings.TrimSpace(name), `"`, ""))
			}
		default:
			code, message, _ := strings.Cut(strings.ReplaceAll(tag[2], "\t", " "), " ")
			c.raises = append(c.raises, raise{strings.TrimSuffix(code, ":"), strings.TrimSpace(message)})
		}
	}
	c.doc = dedent(prose)
	return c
}

// dedent removes the indentation that lines after the first have only because
// the string was indented in its file. In Go it would mark a code block.
func dedent(lines []string) string {
	margin := -1
	for _, line := range lines[min(1, len(lines)):] {
		if indent := len(line) - len(strings.TrimLeft(line, " \t")); line != "" && (margin < 0 || indent < margin) {
			margin = indent
		}
	}
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = lines[i][margin:]
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// marks says which members of one routine or type are nullable, by its comment
// or by the user's patterns.
type marks struct {
	b            *builder
	schema, name string
	listed, seen []string
}

// has reports whether any of one member's names is marked.
func (m *marks) has(names ...string) bool {
	marked := false
	for _, name := range names {
		m.seen = append(m.seen, name)
		marked = marked || slices.Contains(m.listed, name)
		for _, pattern := range m.b.Nullable {
			if matches(pattern, m.name+"."+name) || matches(pattern, m.schema+"."+m.name+"."+name) {
				marked, m.b.matched[pattern] = true, true
			}
		}
	}
	return marked
}

// matches reports whether a --nullable pattern fits a name. * stands for any text, but
// an array's elements, such as tags[], match only a pattern that also ends in [].
func matches(pattern, name string) bool {
	if strings.HasSuffix(pattern, "[]") != strings.HasSuffix(name, "[]") {
		return false
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
}

// apply returns t as a pointer, or with pointers for elements, where so marked.
func (m *marks) apply(t *Type, names ...string) *Type {
	if array := t.underlying(); array.kind == arrayKind {
		elements := make([]string, len(names))
		for i, name := range names {
			elements[i] = name + "[]"
		}
		if m.has(elements...) {
			t = t.withNullableElements()
		}
	}
	if m.has(names...) {
		t = t.orNull()
	}
	return t
}

func (m *marks) warnOfUnknown(subject string) {
	for _, name := range m.listed {
		if !slices.Contains(m.seen, name) {
			m.b.warn(subject, "@nullable names %q, which it does not have", name)
		}
	}
}
