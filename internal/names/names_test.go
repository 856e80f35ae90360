package names_test

import (
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/packets"
)

func TestCleanAcceptsAnyScript(t *testing.T) {
	for _, name := range []string{"ab", "42", "Zoë", "김민준", "राहुल", "مريم", strings.Repeat("e\u0301", 24)} {
		if got, err := names.Clean(name); err != nil || got != norm.NFC.String(name) {
			t.Errorf("Clean(%q) = %q, %v", name, got, err)
		}
	}
}

func TestCleanRefuses(t *testing.T) {
	for _, name := range []string{"", "a", "a b", "a_b", "a\x00b", "😀😀", "\u3164\u3164", strings.Repeat("a", 25), strings.Repeat("é", 5000)} {
		if _, err := names.Clean(name); packets.CodeOf(err) != packets.BadRequest {
			t.Errorf("Clean(%.20q) gave %v", name, err)
		}
	}
}

func TestKeyJoinsSpellingsOfOneName(t *testing.T) {
	for _, pair := range [][2]string{
		{"Zoë", "ZOE\u0308"}, {"Straße", "STRASSE"}, {"ΟΔΟΣ", "οδος"}, {"Ｂｏｂ", "bob"}, {"bo\ufe0fb", "bob"}, {"ᎠᎡ", "ꭰꭱ"},
	} {
		if a, b := names.Key(pair[0]), names.Key(pair[1]); a != b {
			t.Errorf("%q has keys %q and %q", pair, a, b)
		}
	}
	if names.Key("zoe") == names.Key("zoë") {
		t.Error("an accent makes no difference")
	}
}

func FuzzKey(f *testing.F) {
	f.Add("Zoë")
	f.Add("İstanbul")
	f.Fuzz(func(t *testing.T, name string) {
		clean, err := names.Clean(name)
		if err == nil && names.Key(clean) != names.Key(name) {
			t.Errorf("%q cannot be found by the name that it was made with", name)
		}
	})
}
