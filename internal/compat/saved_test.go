package compat

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/arena"
	"github.com/lamina-mmo/lamina/migrations"
)

func TestMigrations(t *testing.T) {
	framework := migrations.Framework().Files
	check(t, "migrations.txt", append(listMigrations("lamina", framework), listMigrations("game", game.New().Migrations)...))

	first := string(must(fs.ReadFile(framework, "sql/0001_players.sql")))
	list := func(texts ...string) []string {
		files := fstest.MapFS{}
		for i, text := range texts {
			files[fmt.Sprintf("sql/%d.sql", i+1)] = &fstest.MapFile{Data: []byte(text)}
		}
		return listMigrations("lamina", files)
	}
	prove(t, first, func(text string) []string { return list(text) }, edit{"bigint", "int", true})
	if lost := broken(list(first), list(first, "DROP TABLE lamina.flags")); len(lost) > 0 {
		t.Errorf("a new migration breaks %q", lost)
	}
}

func listMigrations(set string, files fs.FS) (facts []string) {
	for _, name := range must(fs.Glob(files, "sql/*.sql")) {
		text := strings.TrimSpace(string(must(fs.ReadFile(files, name))))
		facts = append(facts, fmt.Sprintf("%s %s %x", set, path.Base(name), sha256.Sum256([]byte(text))))
	}
	return facts
}

// A replay covers the file's format, the arena's rules and the fixed-point arithmetic under them.
func TestSavedMatch(t *testing.T) {
	if *record && isNew("arena.match") {
		writeFile(t, newest("arena.match"), readFile("../../client/lockstep/testdata/arena.match"))
	}
	for _, release := range releases() {
		match := must(lockstep.ReadRecording(strings.NewReader(readFile(filepath.Join(release, "arena.match")))))
		if _, err := match.Replay(func(seed uint64) lockstep.Game { return arena.New(seed, arena.PageObjects) }); err != nil {
			t.Errorf("%s: %v", release, err)
		}
		if _, err := match.Replay(func(seed uint64) lockstep.Game { return arena.New(seed, arena.PageObjects+1) }); err == nil {
			t.Errorf("%s: the match also replays under other rules", release)
		}
	}
}
