package names_test

import (
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/internal/base/names"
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

func lookAlike(a, b string) bool {
	return names.Shape(a) == names.Shape(b) || names.KeyShape(a) == names.KeyShape(b)
}

func TestShapesJoinNamesThatLookAlike(t *testing.T) {
	for _, pair := range [][2]string{
		{"Robin", "R\u03bfbin"}, {"ROBIN", "r\u043ebin"}, {"BOB", "\u0412\u041e\u0412"}, {"Bill", "BiII"}, {"Oscar", "0scar"}, {"Ｂｏｂ", "Bo\ufe0fb"},
		{"Işık", "IŞIK"}, {"İrem", "irem"}, {"Νίκος", "ΝΙΚΟΣ"},
	} {
		if !lookAlike(pair[0], pair[1]) {
			t.Errorf("%+q are told apart", pair)
		}
	}
}

func TestShapesKeepOrdinaryNamesApart(t *testing.T) {
	list := []string{
		"Robot1", "Robot10", "Robot11", "RobotL", "Roboto", "Robot0", "Ian", "Lan", "Amie", "Arnie", "Tom", "Torn",
		"zoe", "zoë", "Вера", "Bepo", "각가", "가까", "راهول", "مريم",
	}
	for i, a := range list {
		for _, b := range list[:i] {
			if lookAlike(a, b) {
				t.Errorf("%q and %q count as alike", a, b)
			}
		}
	}
}

func TestEveryLetterLooksLikeItsOtherCases(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		for _, other := range []rune{unicode.ToUpper(r), unicode.ToLower(r), unicode.ToTitle(r)} {
			if other != r && unicode.IsLetter(r) && !lookAlike("x"+string(r), "x"+string(other)) {
				t.Errorf("%U and %U are told apart", r, other)
			}
		}
	}
}
