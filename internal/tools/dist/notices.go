package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// notices gathers the licences of the modules in a binary, most of which ask to go with every copy.
func notices(env []string) ([]byte, error) {
	list := exec.Command("go", "list", "-deps", "-f",
		"{{if .Standard}}Go {{context.GOROOT}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}", "./cmd/lamina")
	list.Env, list.Stderr = env, os.Stderr
	modules, err := list.Output()
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(modules)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		files, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("the source of %s: %w", module, err)
		}
		for _, file := range files {
			if file.IsDir() || !noticeName.MatchString(file.Name()) {
				continue
			}
			notice, err := os.ReadFile(filepath.Join(dir, file.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "== %s: %s ==\n\n%s\n", module, file.Name(), notice)
		}
	}
	return text, nil
}
