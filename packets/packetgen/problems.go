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
}

// problems collects what is wrong with a schema, so that one run shows it all.
type problems []problem

func (p *problems) add(at position, format string, args ...any) {
	*p = append(*p, problem{at, fmt.Sprintf(format, args...)})
}

func (p problems) err() error {
	slices.SortStableFunc(p, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.file, b.at.file), cmp.Compare(a.at.line, b.at.line))
	})
	var lines []error
	for _, one := range slices.Compact(p) {
		lines = append(lines, fmt.Errorf("%s: %s", one.at, one.cause))
	}
	return errors.Join(lines...)
}
