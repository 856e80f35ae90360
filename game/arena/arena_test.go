package arena_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client/fixed"
	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game/arena"
)

var update = flag.Bool("update", false, "rewrite testdata/vectors.txt")

// script returns seeded frames in which 8 players come, go and press keys. The TypeScript test has the same.
func script(seed uint64, frames uint32) []lockstep.Frame {
	r := fixed.NewRand(seed)
	var in [8]bool
	var keys [8]byte
	all := make([]lockstep.Frame, frames)
	for n := range all {
		f := &all[n]
		f.Number = uint32(n + 1)
		for i := range in {
			id := int64(i)<<33 + 1
			switch draw := r.Below(1000); {
			case in[i] && draw == 0:
				in[i], f.Left = false, append(f.Left, id)
			case !in[i] && draw < 50:
				in[i], f.Joined = true, append(f.Joined, id)
			case draw < 80:
				keys[i] = byte(r.Uint32())
			}
			if in[i] {
				f.Inputs = append(f.Inputs, lockstep.Input{Player: id, Data: []byte{keys[i]}[:min(keys[i]>>5, 1)]})
			}
		}
	}
	return all
}

func played(seed uint64, objects int, frames uint32) *arena.Arena {
	a := arena.New(seed, objects)
	for _, frame := range script(seed, frames) {
		a.Step(frame)
	}
	return a
}

func TestSharedVectors(t *testing.T) {
	var text strings.Builder
	text.WriteString("# seed, balls, frames of the script, checksum\n")
	for _, v := range []struct {
		seed    uint64
		objects int
		frames  uint32
	}{{0, 0, 0}, {1, 10, 1}, {2, 10, 100}, {1<<64 - 1, 24, 10_000}, {1 << 40, 1000, 500}} {
		fmt.Fprintln(&text, v.seed, v.objects, v.frames, played(v.seed, v.objects, v.frames).Checksum())
	}
	const path = "testdata/vectors.txt"
	if *update {
		if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != text.String() {
		t.Fatalf("the checksums differ from %s; -update rewrites it (read error: %v)", path, err)
	}
}

func TestALoadedStatePlaysOnAlikeAndPlayersScore(t *testing.T) {
	first, second := arena.New(5, 24), arena.New(6, 0)
	for _, frame := range script(5, 2000) {
		if err := second.Load(first.Save()); err != nil {
			t.Fatal(err)
		}
		first.Step(frame)
		second.Step(frame)
		if first.Checksum() != second.Checksum() {
			t.Fatalf("they differ in frame %d", frame.Number)
		}
	}
	if !slices.ContainsFunc(first.Players, func(p arena.Player) bool { return p.Score > 0 }) {
		t.Error("nobody scored")
	}
}

func FuzzLoad(f *testing.F) {
	good := played(1, 3, 50).Save()
	f.Add(good)
	f.Add(good[:len(good)-1])
	f.Add(append(good[:24:24], bytes.Repeat([]byte{0x7f}, len(good)-24)...))
	frames := script(2, 20)
	f.Fuzz(func(t *testing.T, state []byte) {
		a := arena.New(1, 1)
		want := a.Save()
		if a.Load(state) == nil {
			want = state
		}
		if !bytes.Equal(a.Save(), want) {
			t.Fatal("the state is neither the loaded one nor, after an error, the one before")
		}
		for _, frame := range frames {
			a.Step(frame)
		}
		if err := a.Load(a.Save()); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkStep(b *testing.B) {
	a, frames := played(1, 1000, 300), script(1, 1000)[300:]
	for i := 0; b.Loop(); i++ {
		a.Step(frames[i%len(frames)])
	}
}
