package dev

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

const (
	// processField tells apart the processes' events in the one log.
	processField = "process"
	// maxLine is where a line that never ends is cut.
	maxLine = 1 << 20
)

// relay copies a node's output to ours in whole lines, each marked with the
// node's id. Only the goroutine that reads the node's pipe writes to it.
type relay struct {
	id      string
	events  io.Writer // For log events.
	text    io.Writer // For other lines, such as those of a panic.
	partial []byte
	cause   string // From the line that the node printed as it failed.
}

// Write never fails, since a node must not die of our closed terminal.
func (r *relay) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		r.partial = append(r.partial, piece...)
		if line, whole := bytes.CutSuffix(r.partial, []byte("\n")); whole || len(line) > maxLine {
			r.forward(line)
			r.partial = r.partial[:0]
		}
	}
	return len(p), nil
}

func (r *relay) forward(line []byte) {
	if bytes.HasPrefix(line, []byte(`{"`)) && json.Valid(line) {
		_, _ = fmt.Fprintf(r.events, "{%q:%q,%s\n", processField, r.id, line[1:])
		return
	}
	if cause, ok := bytes.CutPrefix(line, []byte("lamina: ")); ok {
		r.cause = string(cause)
	}
	_, _ = fmt.Fprintf(r.text, "%s: %s\n", r.id, line)
}
