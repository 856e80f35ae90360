package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/internal/tools/project"
)

// checkOwnBinary keeps Lamina's own binary from running a command in the folder of a studio's game. That binary
// holds the reference game, whose migrations would then take the studio's database.
func checkOwnBinary(command string) error {
	if main, _ := build.Main(); main != build.Module+"/cmd/lamina" {
		return nil
	}
	root, goMod, err := project.FindModule(".")
	if err != nil {
		return nil
	}
	module, err := modfile.ParseLax(filepath.Join(root, "go.mod"), goMod, nil)
	if err != nil || module.Module == nil || strings.HasPrefix(module.Module.Mod.Path, build.Module) ||
		!slices.ContainsFunc(module.Require, func(r *modfile.Require) bool { return r.Mod.Path == build.Module }) {
		return nil
	}
	return fmt.Errorf("%s holds Lamina's reference game, and this folder is the game %s: use that game's own binary, as in: go run . %s",
		os.Args[0], module.Module.Mod.Path, command)
}
