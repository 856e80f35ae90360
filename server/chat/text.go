package chat

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxLines keeps one message from pushing all others out of a chat window.
	maxLines = 10
	// maxMarks is the most combining marks in a row that Unicode's stream-safe format allows.
	// Real text has a few. Long runs draw over the lines above and below.
	maxMarks = 30
)

// checkForm fails unless text is a message that can be sent.
func checkForm(text string, maxLength int) error {
	control := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch n := utf8.RuneCountInString(text); {
	case n > maxLength:
		return packets.Errorf(packets.BadRequest, "a message has at most %d characters, not %d", maxLength, n)
	case !utf8.ValidString(text):
		return packets.Errorf(packets.BadRequest, "the message is not valid UTF-8")
	case strings.ContainsFunc(text, control):
		return packets.Errorf(packets.BadRequest, "the message holds a control character")
	case !strings.ContainsFunc(text, visible):
		return packets.Errorf(packets.BadRequest, "the message is empty, or has only characters that draw nothing")
	}
	return nil
}

// check is checkForm for a player's message, which must also leave room for others'.
func check(text string, maxLength int) error {
	if err := checkForm(text, maxLength); err != nil {
		return err
	}
	lines, marks := 1, 0
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case strings.ContainsRune("\n\v\f\r\u0085\u2028\u2029", r):
			lines, marks = lines+1, 0
		case unicode.IsMark(r):
			marks++
		case visible(r):
			marks = 0
		}
		if marks > maxMarks {
			return packets.Errorf(packets.BadRequest, "a message has at most %d combining marks in a row", maxMarks)
		}
	}
	if lines > maxLines {
		return packets.Errorf(packets.BadRequest, "a message has at most %d lines, not %d", maxLines, lines)
	}
	return nil
}

// visible reports whether a character draws something by itself.
func visible(r rune) bool {
	const blankBraille, nullNotehead = '\u2800', '\U0001D159'
	return r != blankBraille && r != nullNotehead &&
		!unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Mn, unicode.Me, unicode.Other_Default_Ignorable_Code_Point)
}
