package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

const useCheckout = "pass --lamina with a checkout of Lamina's source"

// goMod checks the options, and returns the game's go.mod as it is before `go mod tidy`.
// The tool line gives the game a `lamina gen` that builds while its own code does not.
func (o Options) goMod() (string, error) {
	if err := checkModulePath(o.Module); err != nil {
		return "", fmt.Errorf("--module: %w; a good one is example.com/mygame", err)
	}
	text := fmt.Sprintf("module %s\n\ntool %s/cmd/lamina\n\nignore ./web/node_modules\n\n", modfile.AutoQuote(o.Module), project.Framework)
	if o.Checkout == "" {
		if !semver.IsValid(o.Version) || semver.Build(o.Version) != "" {
			return "", fmt.Errorf("this is a development build of Lamina, whose version %s a game cannot require: %s", o.Version, useCheckout)
		}
		return text + fmt.Sprintf("require %s %s\n", project.Framework, o.Version), nil
	}
	checkout, err := filepath.Abs(o.Checkout)
	if err != nil {
		return "", fmt.Errorf("--lamina: %w", err)
	}
	theirs, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	if err != nil {
		return "", fmt.Errorf("--lamina: %s is not a checkout of Lamina: %w", o.Checkout, err)
	}
	if found := modfile.ModulePath(theirs); found != project.Framework {
		return "", fmt.Errorf("--lamina: %s is not a checkout of Lamina: its module is %q", o.Checkout, found)
	}
	return text + fmt.Sprintf("require %[1]s v0.0.0\n\nreplace %[1]s => %s\n", project.Framework, modfile.AutoQuote(checkout)), nil
}

func checkModulePath(name string) error {
	if err := module.CheckImportPath(name); err != nil {
		return err
	}
	if _, _, ok := module.SplitPathVersion(name); !ok {
		return fmt.Errorf("%q ends in a version that is not v2 or later", name)
	}
	if strings.HasPrefix(name+"/", project.Framework+"/") {
		return fmt.Errorf("%q is Lamina's own", name)
	}
	return nil
}

// checkNotStandard refuses the paths that mean something else to the go command.
func checkNotStandard(ctx context.Context, name string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("a game is built with Go, and there is no go on PATH")
	}
	if first, _, _ := strings.Cut(name, "/"); strings.Contains(first, ".") {
		return nil
	}
	standard, err := project.Run(ctx, os.TempDir(), "go", "list", "std")
	if slices.Contains(strings.Fields(standard+" all cmd go main std tool toolchain work C"), name) {
		return fmt.Errorf("--module: Go has its own use for %q; a good path is example.com/%s", name, path.Base(name))
	}
	return err
}

// gameName is the last part of a module path, without a major version.
func gameName(modulePath string) string {
	prefix, _, _ := module.SplitPathVersion(modulePath)
	return path.Base(prefix)
}

// writeModule writes go.mod, and starts go.sum from Lamina's, which saves looking up each sum.
func (o Options) writeModule(ctx context.Context, goMod string) error {
	file := filepath.Join(o.Dir, "go.mod")
	source := o.Checkout
	if source == "" {
		fmt.Fprintln(o.Log, "Fetching Lamina", o.Version)
		// Outside any module, this fetches nothing else.
		answer, err := project.Run(ctx, os.TempDir(), "go", "mod", "download", "-json", project.Framework+"@"+o.Version)
		var fetched struct{ Dir string }
		if err == nil {
			err = json.Unmarshal([]byte(answer), &fetched)
		}
		if err != nil {
			return fmt.Errorf("cannot fetch Lamina %s; if that version is not published, %s: %w", o.Version, useCheckout, err)
		}
		source = fetched.Dir
	}
	theirs, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil {
		return err
	}
	parsed, err := modfile.ParseLax("Lamina's go.mod", theirs, nil)
	if err != nil {
		return err
	}
	if parsed.Go != nil {
		goMod = strings.Replace(goMod, "\n\n", "\n\ngo "+parsed.Go.Version+"\n\n", 1)
	}
	sums, err := os.ReadFile(filepath.Join(source, "go.sum"))
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(file, []byte(goMod), 0o644), os.WriteFile(filepath.Join(o.Dir, "go.sum"), sums, 0o644))
}
