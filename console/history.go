package console

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"
)

// A history is the lines typed at this user's prompts. Each is appended at once, so
// prompts can run side by side. Without a home folder it lasts for one prompt.
type history struct {
	editor *liner.State
	path   string
}

func loadHistory(editor *liner.State) history {
	h := history{editor: editor}
	home, err := os.UserHomeDir()
	if err != nil {
		return h
	}
	h.path = filepath.Join(home, ".lamina_history")
	text, _ := os.ReadFile(h.path) // there is none at first
	lines := slices.Collect(strings.Lines(string(text)))
	if len(lines) > liner.HistoryLimit {
		lines = lines[len(lines)-liner.HistoryLimit:]
		_ = os.WriteFile(h.path, []byte(strings.Join(lines, "")), 0o600)
	}
	for _, line := range lines {
		editor.AppendHistory(strings.TrimSuffix(line, "\n"))
	}
	return h
}

func (h history) add(line string) {
	h.editor.AppendHistory(line)
	if file, err := os.OpenFile(h.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_, _ = file.WriteString(line + "\n")
		_ = file.Close()
	}
}
