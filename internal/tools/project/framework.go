package project

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/build"
)

// Framework is Lamina's module path.
const Framework = build.Module

// Run runs a tool in dir and returns its output. An error includes all of the tool's output.
func Run(ctx context.Context, dir, tool string, args ...string) (string, error) {
	var out, complaint bytes.Buffer
	command := exec.CommandContext(ctx, tool, args...)
	command.Dir, command.Stdout, command.Stderr = dir, &out, &complaint
	// A workspace above dir need not list its module.
	command.Env = append(command.Environ(), "GOWORK=off")
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", tool, strings.Join(args, " "), err, &out, &complaint)
	}
	return strings.TrimSpace(out.String()), nil
}
