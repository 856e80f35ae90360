package packetrecord_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/tools/packetrecord"
)

func lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// FuzzParse retires all that a record holds, and expects a record that can be read and stays as it is.
func FuzzParse(f *testing.F) {
	f.Add(`packet CLGS_BUY_REQ = 1000
		field prices = 2: map of string to message Price
		retired field colour = 3: enum .shared.Colour, in oneof choice
		retired packet GSCL_SOLD_NOT = 1002: message Price
		message Price
		field next = 1: repeated message Price
		enum .shared.Colour
		value RED = -1`)
	f.Fuzz(func(t *testing.T, text string) {
		old, err := packetrecord.Parse(lines(text))
		if err != nil {
			return
		}
		nothing := packetrecord.FromSources(nil, nil)
		retired := packetrecord.Compare(old, nothing, packetrecord.Module{})
		next, err := packetrecord.Parse(lines(strings.Join(retired.Entries, "\n")))
		if err != nil {
			t.Fatal(err)
		}
		if again := packetrecord.Compare(next, nothing, packetrecord.Module{}); len(again.Breaks) > 0 || !slices.Equal(again.Entries, retired.Entries) {
			t.Errorf("%q became %q, with %q", retired.Entries, again.Entries, again.Breaks)
		}
	})
}
