// Package logging makes a process's logger, which any goroutine may use.
package logging

import (
	"io"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/internal/base/settings"
)

// timeFormat has milliseconds, without which the logs of two nodes cannot be merged.
const timeFormat = "2006-01-02T15:04:05.000Z07:00"

// New returns a logger that writes to out. The level is zerolog's global one, so
// that zerolog.SetGlobalLevel changes it for every logger derived from this one.
// Call New before any goroutine logs.
func New(s settings.Log, out *os.File) zerolog.Logger {
	level, err := zerolog.ParseLevel(s.Level)
	if err != nil || level == zerolog.NoLevel {
		level = zerolog.InfoLevel
	}
	zerolog.SetGlobalLevel(level)
	zerolog.TimeFieldFormat = timeFormat
	return zerolog.New(Writer(s, out)).With().Timestamp().Logger()
}

// Writer takes one JSON event in each Write, and puts it on out in the chosen format.
func Writer(s settings.Log, out *os.File) io.Writer {
	terminal := term.IsTerminal(int(out.Fd()))
	if s.Format == "json" || s.Format != "text" && !terminal {
		return out
	}
	return zerolog.ConsoleWriter{Out: out, NoColor: !terminal, TimeFormat: "15:04:05.000"}
}
