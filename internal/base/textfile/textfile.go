// Package textfile turns a text file, as any common editor saves it, into plain
// UTF-8. It holds no state, so any goroutine may call it.
package textfile

import (
	"bytes"
	"fmt"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the decoded text of a file. An error names the file.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode returns data as UTF-8 with no byte order mark and with LF line ends.
// It reads UTF-8, and UTF-16 that has a byte order mark. Any other encoding would have
// to be guessed, so it is an error, which names the line; the caller adds the file's name.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimLeft(text, "\uFEFF") // some tools add a second mark
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if !bytes.Contains(text, []byte("\n")) {
		// A lone CR ends a line only in a file that has no LF. In other files it may be part of a literal.
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	// The decoder turns damaged UTF-16 into U+FFFD, so only a file that was valid UTF-8 may have that character.
	wasUTF8 := utf8.Valid(data)
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch {
		case bytes.IndexByte(line, 0) >= 0:
			return nil, fmt.Errorf("line %d has a NUL byte, as UTF-16 without a byte order mark does: save the file as UTF-8", number)
		case !wasUTF8 && bytes.ContainsRune(line, utf8.RuneError):
			return nil, fmt.Errorf("line %d is not UTF-8 text, or is damaged UTF-16: save the file as UTF-8", number)
		}
	}
	return text, nil
}
