package packetrecord

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A record has an entry for each packet and for each type, in the order of their names, so that two
// branches seldom add theirs at the same place:
//
//	packet CLGS_BUY_REQ = 1000
//	  field item = 1: int64
//	  field prices = 2: map of string to message Price
//	  field coupon = 3: string, in oneof payment
//	  retired field count = 4: int32
//
//	retired packet GSCL_SOLD_NOT = 1002: message GSCL_SOLD_NOT
//
//	enum Colour
//	  value RED = 0
//
// The types that only retired packets and fields reach are kept too, to recognize what is brought back.

func (s *Schema) entries() (entries []string) {
	packets := slices.SortedFunc(slices.Values(s.packets), func(a, b packet) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.id, b.id))
	})
	for _, p := range packets {
		if p.retired {
			entries = append(entries, fmt.Sprintf("retired packet %s = %d: message %s", p.name, p.id, p.message))
		} else {
			entries = append(entries, fmt.Sprintf("packet %s = %d", p.name, p.id)+s.types[p.message].memberLines())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		if _, isPacket := s.named(name); !isPacket {
			entries = append(entries, s.types[name].kind+" "+name+s.types[name].memberLines())
		}
	}
	return entries
}

func (t *wireType) memberLines() string {
	var lines strings.Builder
	for _, m := range slices.SortedFunc(slices.Values(t.members), byNumber) {
		lines.WriteString("\n  ")
		if m.retired {
			lines.WriteString("retired ")
		}
		if t.kind == enumKind {
			fmt.Fprintf(&lines, "value %s = %d", m.name, m.number)
			continue
		}
		fmt.Fprintf(&lines, "field %s = %d: %s", m.name, m.number, m.typeText())
		if m.oneof != "" {
			lines.WriteString(", in oneof " + m.oneof)
		}
	}
	return lines.String()
}

func byNumber(a, b member) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.name, b.name))
}

func (m member) typeText() string {
	return strings.TrimSpace(m.form.container + " " + m.form.kind + " " + m.typeName)
}

var (
	packetLine  = regexp.MustCompile(`^packet ([A-Z]{4}_\w+_[A-Z]{3}) = (\d{1,5})$`)
	retiredLine = regexp.MustCompile(`^retired packet ([A-Z]{4}_\w+_[A-Z]{3}) = (\d{1,5}): message ([\w.']+)$`)
	typeLine    = regexp.MustCompile(`^(message|enum) ([\w.']+)$`)
	valueLine   = regexp.MustCompile(`^(retired )?value (\w+) = (-?\d{1,10})$`)
	fieldLine   = regexp.MustCompile(`^(retired )?field (\w+) = (\d{1,9}): (?:(repeated|map of \w+ to) )?(\w+)(?: ([\w.']+))?(?:, in oneof (\w+))?$`)
)

// Parse reads the lines of a record, which have no comments and no indentation.
func Parse(lines []string) (*Schema, error) {
	p := parser{Schema: &Schema{types: map[string]*wireType{}}}
	for _, line := range lines {
		if !p.read(line) {
			return nil, fmt.Errorf("the line %.60q is damaged: restore the file from version control", line)
		}
	}
	for _, use := range p.uses {
		if t := p.types[use.typeName]; t == nil || t.kind != use.form.kind {
			return nil, fmt.Errorf("the entry for the %s is missing: restore the file from version control", use.typeText())
		}
	}
	return p.Schema, nil
}

type parser struct {
	*Schema
	open *wireType // the type whose members follow
	uses []member  // the references to types
}

func (p *parser) read(line string) (understood bool) {
	if m := packetLine.FindStringSubmatch(line); m != nil {
		p.packets = append(p.packets, packet{name: m[1], id: number(m[2]), message: m[1]})
		return p.begin(messageKind, m[1])
	}
	if m := retiredLine.FindStringSubmatch(line); m != nil {
		p.packets = append(p.packets, packet{name: m[1], id: number(m[2]), retired: true, message: m[3]})
		p.open, p.uses = nil, append(p.uses, member{form: form{kind: messageKind}, typeName: m[3]})
		return true
	}
	if m := typeLine.FindStringSubmatch(line); m != nil {
		return p.begin(m[1], m[2])
	}
	if m := valueLine.FindStringSubmatch(line); m != nil {
		return p.add(enumKind, member{retired: m[1] != "", name: m[2], number: number(m[3])})
	}
	m := fieldLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	field := member{retired: m[1] != "", name: m[2], number: number(m[3]), form: form{m[4], m[5]}, typeName: m[6], oneof: m[7]}
	if field.typeName != "" || field.form.kind == messageKind || field.form.kind == enumKind {
		p.uses = append(p.uses, field)
	}
	return p.add(messageKind, field)
}

// begin starts a type. If git has merged two branches that each added the type, the entries are joined.
func (p *parser) begin(kind, name string) bool {
	if p.types[name] == nil {
		p.types[name] = &wireType{kind: kind}
	}
	p.open = p.types[name]
	return p.open.kind == kind
}

func (p *parser) add(kind string, m member) bool {
	if p.open == nil || p.open.kind != kind {
		return false
	}
	if !slices.Contains(p.open.members, m) {
		p.open.members = append(p.open.members, m)
	}
	return true
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // The patterns let only numbers through.
	return n
}
