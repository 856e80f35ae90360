package dev

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/server"
)

// PrepareCommand is the hidden subcommand that runs [Prepare]. The process that watches is an old build of the
// game, so only the new binary can check its settings, and has its migrations and its page.
const PrepareCommand = "dev-prepare"

// A preparation is what [Prepare] reads from its standard input.
type preparation struct {
	Options
	URL     string // of the database
	PageDir string
}

// Prepare checks a new build's settings and data, applies its migrations, and copies its page to a folder.
// It prints the version of its data.
func Prepare(ctx context.Context, game server.Game, in io.Reader) error {
	var p preparation
	if err := json.NewDecoder(in).Decode(&p); err != nil {
		return fmt.Errorf("%s is for dev --watch alone: %w", PrepareCommand, err)
	}
	p.Game = game
	s, data, err := p.checkGame()
	if err == nil && game.Page != nil {
		err = os.CopyFS(p.PageDir, game.Page)
	}
	if err == nil && s.Database.Migrate {
		err = p.migrate(ctx, p.URL, game.MigrationSet(), func(message string) { fmt.Fprintln(os.Stderr, message) })
	}
	fmt.Printf("\n%s%s\n", dataPrefix, data)
	return err
}

// dataPrefix marks Prepare's result among what the game itself may print.
const dataPrefix = "lamina data version: "

func (w *watcher) buildsDir() string { return filepath.Join(w.Dir, "builds") }

// rebuild builds the game, and replaces the servers with that build.
func (w *watcher) rebuild(ctx context.Context) error {
	shared, err := w.reread()
	if err != nil {
		return err
	}
	w.builds++
	dir := filepath.Join(w.buildsDir(), strconv.Itoa(w.builds))
	binary, page := filepath.Join(dir, "game"), filepath.Join(dir, "page")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	defer w.removeUnusedBuilds()
	if err := os.RemoveAll(dir); err != nil { // A run that was killed has left its builds.
		return err
	}
	if err := w.compile(ctx, binary); err != nil {
		return err
	}
	data, err := w.prepare(ctx, binary, page)
	if err != nil {
		return err
	}
	if err := w.replaceServers(ctx, binary, shared); err != nil {
		return err
	}
	w.page.set(os.DirFS(page))
	w.pageBuild = dir
	return w.followBuiltInData(ctx, data)
}

func (w *watcher) compile(ctx context.Context, binary string) error {
	defer w.step("building the game")()
	main, _ := build.Main()
	if main == "" || main == "command-line-arguments" {
		main = "."
	}
	// Leaving out the debugger's tables saves much of the time that linking takes.
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-w", "-o", binary, main).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%sgo build: %w", out, err)
	}
	return nil
}

func (w *watcher) prepare(ctx context.Context, binary, page string) (data string, _ error) {
	defer w.step("checking the new build, and applying its migrations")()
	input, err := json.Marshal(preparation{w.Options, w.shared.Database.URL, page})
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, binary, PrepareCommand)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", errors.New("the new build cannot start, for the reason above")
	}
	_, data, _ = strings.Cut(string(out), dataPrefix)
	data, _, _ = strings.Cut(data, "\n")
	return data, nil
}

func (w *watcher) removeUnusedBuilds() {
	builds, _ := filepath.Glob(filepath.Join(w.buildsDir(), "*"))
	for _, dir := range builds {
		if dir != w.pageBuild && !slices.ContainsFunc(w.servers, func(n *node) bool { return filepath.Dir(n.Binary) == dir }) {
			_ = os.RemoveAll(dir) // What is left goes when dev stops.
		}
	}
}
