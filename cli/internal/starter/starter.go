// Package starter writes the game that `lamina new` gives a studio, from the
// files under template. It runs on its caller's goroutine.
package starter

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

// Each file ends in .tmpl, so that no tool takes it for a part of this module.
//
//go:embed all:template
var templates embed.FS

// Options are the arguments of `lamina new`, and the version and the output of the running program.
type Options struct {
	Dir      string `arg:"" help:"The game's folder, which is new or empty."`
	Module   string `required:"" placeholder:"PATH" help:"Its Go module path, such as example.com/mygame."`
	Checkout string `name:"lamina" placeholder:"CHECKOUT" help:"Build against this copy of Lamina's source, in place of this program's version."`
	NoPage   bool   `help:"Leave out the web page, and with it the need for Node."`

	Version string    `kong:"-"` // The game is built against this if there is no Checkout.
	Log     io.Writer `kong:"-"`
}

// Write makes a game that is ready to build. If it fails, it leaves nothing behind.
func Write(ctx context.Context, o Options) (err error) {
	goMod, err := o.goMod()
	if err != nil {
		return err
	}
	if err := checkNotStandard(ctx, o.Module); err != nil {
		return err
	}
	if o.Dir == "" {
		return errors.New("name a folder for the game")
	}
	o.Dir = filepath.Clean(o.Dir)
	undo, err := claim(o.Dir)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, undo())
		}
	}()

	if err := o.writeModule(ctx, goMod); err != nil {
		return err
	}
	if err := o.writeTemplates(); err != nil {
		return err
	}
	fmt.Fprintln(o.Log, "Generating packets and stubs")
	generator := project.Generator{Log: o.Log, Quiet: true}
	if err := errors.Join(generator.Module(ctx, o.Dir), generator.Close()); err != nil {
		return err
	}
	fmt.Fprintln(o.Log, "Fetching Go modules")
	if _, err := project.Run(ctx, o.Dir, "go", "mod", "tidy"); err != nil {
		return err
	}
	if err := o.buildPage(ctx); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		fmt.Fprintf(o.Log, "The game runs without its web page until make can build that: %v\n", err)
	}
	fmt.Fprintf(o.Log, "\nThe game is in %s. There, try:\n\n  make test\n  make run\n", o.Dir)
	return nil
}

// claim makes dir, or checks that it is empty. undo puts things back as they were.
func claim(dir string) (undo func() error, err error) {
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return nil, fmt.Errorf("%s is not empty: name a new or empty folder", dir)
	case err == nil:
		return func() error {
			entries, err := os.ReadDir(dir)
			for _, entry := range entries {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
			}
			return err
		}, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	// Mkdir fails on what exists, so undo removes only what was made here.
	undoParent := func() error { return nil }
	if _, err := os.Lstat(filepath.Dir(dir)); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if undoParent, err = claim(filepath.Dir(dir)); err != nil {
			return nil, err
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, errors.Join(err, undoParent())
	}
	return func() error { return errors.Join(os.RemoveAll(dir), undoParent()) }, nil
}

func (o Options) writeTemplates() error {
	values := map[string]any{"Module": o.Module, "Name": gameName(o.Module), "Page": !o.NoPage}
	return fs.WalkDir(templates, "template", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		out := filepath.Join(o.Dir, strings.TrimSuffix(strings.TrimPrefix(path, "template"), ".tmpl"))
		if o.NoPage && path == "template/web" {
			return fs.SkipDir
		}
		if entry.IsDir() {
			return os.MkdirAll(out, 0o755)
		}
		// Go's composite literals have the usual delimiters.
		parsed, err := template.New(entry.Name()).Delims("«", "»").ParseFS(templates, path)
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := parsed.Execute(&text, values); err != nil {
			return err
		}
		return os.WriteFile(out, text.Bytes(), 0o644)
	})
}

func (o Options) buildPage(ctx context.Context) error {
	if o.NoPage {
		return nil
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("it takes Node 20 or later, and there is no npm on PATH")
	}
	fmt.Fprintln(o.Log, "Building the web page")
	web := filepath.Join(o.Dir, "web")
	if _, err := project.Run(ctx, web, "npm", "install", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"); err != nil {
		return err
	}
	generator := project.Generator{Log: o.Log, Quiet: true}
	if err := generator.TypeScript(ctx, filepath.Join(web, "package.json")); err != nil {
		return err
	}
	_, err := project.Run(ctx, web, "npm", "run", "build")
	return err
}
