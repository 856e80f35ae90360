package scripts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

// maxScripts leaves half of the console's interpreters to operators and reloads.
const maxScripts = 16

// A file is a script's source, or why it has none.
type file struct{ code, problem string }

// readFolder reads the .lua files in dir, except the hidden ones that editors leave.
func readFolder(dir string) (map[string]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := map[string]file{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !strings.EqualFold(filepath.Ext(name), ".lua") || name[0] == '.' {
			continue
		}
		if len(files) == maxScripts {
			return nil, fmt.Errorf("%s has more than %d scripts", dir, maxScripts)
		}
		code, err := readFile(filepath.Join(dir, name))
		files[name] = file{code: code}
		if err != nil {
			files[name] = file{problem: fmt.Sprintf("%s: %v", name, err)}
		}
	}
	return files, nil
}

func readFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > console.MaxScript {
		return "", fmt.Errorf("a script is a regular file of at most %d MiB", console.MaxScript>>20)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return string(data), err
}
