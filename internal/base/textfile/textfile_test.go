package textfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

func wide(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryFormGivesTheSameText(t *testing.T) {
	const want = "a = 'é한🙂'\nb\n"
	windows := strings.ReplaceAll(want, "\n", "\r\n")
	for _, form := range []string{
		want, windows, "\uFEFF" + windows, strings.ReplaceAll(want, "\n", "\r"),
		wide("\uFEFF"+windows, binary.LittleEndian), wide("\uFEFF"+want, binary.BigEndian),
	} {
		if got, err := textfile.Decode([]byte(form)); err != nil || string(got) != want {
			t.Errorf("%q gave %q, %v", form, got, err)
		}
	}
}

func TestUTF8MayHoldTheReplacementCharacter(t *testing.T) {
	if got, err := textfile.Decode([]byte("\uFEFF'\uFFFD'")); err != nil || string(got) != "'\uFFFD'" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for form, want := range map[string]string{
		"a\ncaf\xe9":                       "line 2 is not UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00":    "line 1 has a NUL byte",
		"\xef\xbb\xbfa\ncaf\xe9":           "line 2 is not UTF-8",
		wide("é = 1", binary.LittleEndian): "UTF-16 without a byte order mark",
		wide("a = 1", binary.BigEndian):    "UTF-16 without a byte order mark",
		"\xff\xfea":                        "damaged UTF-16",
		"\xff\xfe\x3d\xd8":                 "damaged UTF-16",
		"\xff\xfe\x3d\xd8a\x00":            "damaged UTF-16",
	} {
		if _, err := textfile.Decode([]byte(form)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", form, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := textfile.Decode(data); err == nil && !utf8.Valid(text) {
			t.Fatalf("%q gave the invalid %q", data, text)
		}
	})
}
