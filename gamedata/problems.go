package gamedata

import (
	"fmt"
	"strconv"
	"strings"
)

// problems collects what is wrong with the files, and is the error that Read returns.
type problems struct {
	shown []error
	count int
}

// full reports whether further problems are only counted, so that costly advice can be left out.
func (p *problems) full() bool { return len(p.shown) >= maxShownProblems }

func (p *problems) addf(format string, args ...any) {
	p.count++
	if !p.full() {
		p.shown = append(p.shown, fmt.Errorf(format, args...))
	}
}

func (p *problems) Error() string {
	lines := make([]string, 0, len(p.shown)+1)
	for _, err := range p.shown {
		lines = append(lines, strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if p.count > len(p.shown) {
		lines = append(lines, fmt.Sprintf("and %d more, %d problems in all", p.count-len(p.shown), p.count))
	}
	return strings.Join(lines, "\n")
}

func (p *problems) Unwrap() []error { return p.shown }

// quote shows a cell's text in a message, on one line and cut short if it is long.
func quote(text string) string {
	shown := 0
	for i := range text {
		if shown == 60 {
			return strconv.Quote(text[:i] + "…")
		}
		shown++
	}
	return strconv.Quote(text)
}
