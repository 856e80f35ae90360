package packetgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

type problem struct {
	at    position
	cause string
	// needsID names the REQ or NOT that needs a free id, if that would solve the problem.
	needsID string
}

// An IDError is one line of a schema's error, about an id that is missing, repeated or out of range.
type IDError struct {
	// Packet names the REQ or NOT that needs a free id.
	Packet string
	line   string
}

func (e *IDError) Error() string { return e.line }

// problems collects what is wrong with a schema, so that one run shows it all.
type problems []problem

func (p *problems) add(at position, format string, args ...any) {
	*p = append(*p, problem{at: at, cause: fmt.Sprintf(format, args...)})
}

func (p problems) err() error {
	slices.SortStableFunc(p, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.file, b.at.file), cmp.Compare(a.at.line, b.at.line))
	})
	var lines []error
	for _, one := range slices.Compact(p) {
		line := fmt.Errorf("%s: %s", one.at, one.cause)
		if one.needsID != "" {
			line = &IDError{one.needsID, line.Error()}
		}
		lines = append(lines, line)
	}
	return errors.Join(lines...)
}
