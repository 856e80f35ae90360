// Package tables keeps a game server's data equal to the version that is in use, and puts a new version in use on
// the whole cluster. That takes two steps: every server reads the new version, and only then does the
// database record it. Servers follow that record.
//
// A [Follower] belongs to the first shard's loop. Files are read on other goroutines.
package tables

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// followPause is how long a server that missed the word keeps an old version.
	followPause = 5 * time.Second
	// keepReady is how long a server keeps a version that it has read, and that is not in use.
	keepReady = 5 * time.Minute
)

// A Source is a game's built-in files, and the way to read them or others like them.
type Source interface {
	Files() fs.FS
	Read(fs.FS) (any, error)
}

// A Follower is the data of one game server.
type Follower struct {
	source  Source
	build   string // of the game
	builtIn *engine.Data
	current *engine.Data

	// latest is the outcome of the latest reading of a stored version, until latestUntil.
	latest      reading
	latestUntil time.Time
	oneReader   *user.Pool // of turns
	oneSwitch   *user.Pool
	offloaded   *user.Pool
}

type reading struct {
	version string
	data    *engine.Data
	refusal error
}

// New reads the data that is built into the game.
func New(source Source, build string) (*Follower, error) {
	tables, err := source.Read(source.Files())
	if err != nil {
		return nil, fmt.Errorf("the game's data:\n%w", err)
	}
	version, err := digest(source.Files(), func(string) (io.Writer, error) { return io.Discard, nil })
	if err != nil {
		return nil, fmt.Errorf("the game's data: %w", err)
	}
	data := &engine.Data{Version: version, Tables: tables}
	const waiting = 64
	return &Follower{
		source: source, build: build, builtIn: data, current: data,
		oneReader: user.NewPool(1, waiting), oneSwitch: user.NewPool(1, waiting), offloaded: user.NewPool(1, waiting),
	}, nil
}

// Version returns the version that the server has.
func (f *Follower) Version() string { return f.current.Version }

// wanted returns the version that this server should have, given a result of [procs.DataInUse].
func (f *Follower) wanted(inUse []procs.DataInUseRow) string {
	if len(inUse) > 0 && f.isReplacedBy(inUse[0]) {
		return inUse[0].Version
	}
	return f.builtIn.Version
}

func (f *Follower) isReplacedBy(loaded procs.DataInUseRow) bool {
	return slices.Contains(loaded.Replaces, f.builtIn.Version) && (!loaded.Outdated || slices.Contains(loaded.Builds, f.build))
}

// noteUse keeps the record of who uses the loaded version true. It writes only when something has changed.
func (f *Follower) noteUse(t *user.Turn, loaded procs.DataInUseRow) (err error) {
	// A server that was built with the loaded tables has the same version, but does not depend on the load.
	mayNeedIt := func(m user.Member) bool { return m.Data == loaded.Version && slices.Contains(loaded.Builds, m.Build) }
	switch uses := f.isReplacedBy(loaded); {
	case uses && (loaded.Outdated || !slices.Contains(loaded.Builds, f.build)):
		_, err = user.Await(t, procs.NoteDataUser{Version: loaded.Version, Build: f.build})
	case !uses && !loaded.Outdated && builtin.Turn(t).NodeStats().Linked && !slices.ContainsFunc(builtin.LiveServers(t), mayNeedIt):
		_, err = user.Await(t, procs.OutdateData{Version: loaded.Version, BuiltIn: f.builtIn.Version})
	}
	return err
}

// Preset gives a server that does not run yet the version that is in use. fetch calls [procs.ReadData].
// It reports whether an operator has loaded a version that this build passes over.
func (f *Follower) Preset(inUse []procs.DataInUseRow, fetch func(version string) ([][]byte, error)) (passedOver bool, _ error) {
	version := f.wanted(inUse)
	if version == f.builtIn.Version {
		return len(inUse) > 0 && inUse[0].Version != version, nil
	}
	archives, err := fetch(version)
	if err == nil {
		f.current, err = f.parse(version, archives)
	}
	if err != nil {
		return false, fmt.Errorf("this build cannot use the version %s of the game's data, which an operator has loaded "+
			"(data.reset() on any console goes back to the built-in one):\n%w", version, err)
	}
	return false, nil
}

func (f *Follower) parse(version string, archives [][]byte) (*engine.Data, error) {
	if len(archives) == 0 {
		return nil, errors.New("the database no longer has that version")
	}
	files, err := unpack(archives[0])
	if err != nil {
		return nil, err
	}
	tables, err := f.source.Read(files)
	return &engine.Data{Version: version, Tables: tables}, err
}

// Register gives the shards the data, and starts following the version that is in use. Call it before the game registers its features.
func (f *Follower) Register(first *engine.Shard) {
	first.PresetData(f.current)
	r := builtin.Registry(first)
	r.OnLinked(f.follow)
	r.Every(followPause, f.follow)
	user.Listen(r, func(t *user.Turn, _ *clusterpb.GSGS_DATA_CHANGED_NOT) error { return f.follow(t) })
	user.Serve(r, func(t *user.Turn, req *clusterpb.GSGS_DATA_CHANGED_REQ) (*clusterpb.GSGS_DATA_CHANGED_ACK, error) {
		return req.NewAck(), f.follow(t)
	})
	user.Listen(r, func(t *user.Turn, order *clusterpb.GSGS_READ_DATA_NOT) error {
		_, _ = f.read(t, order.Version) // The request that follows is told of a failure.
		return nil
	})
	user.Serve(r, func(t *user.Turn, req *clusterpb.GSGS_READ_DATA_REQ) (*clusterpb.GSGS_READ_DATA_ACK, error) {
		_, err := f.read(t, req.Version)
		return &clusterpb.GSGS_READ_DATA_ACK{BuiltIn: f.builtIn.Version}, err
	})
}

// follow changes over to the version that the database names. One turn does that at a time, so a slow one cannot undo a later one.
func (f *Follower) follow(t *user.Turn) error {
	if t.Now().After(f.latestUntil) {
		f.latest = reading{}
	}
	return f.oneSwitch.Do(t, func() error {
		inUse, err := user.Await(t, procs.DataInUse{})
		if err == nil && len(inUse) > 0 {
			err = f.noteUse(t, inUse[0])
		}
		if err != nil || f.wanted(inUse) == f.current.Version {
			return err
		}
		data, err := f.read(t, f.wanted(inUse))
		if err != nil {
			t.Log().Error().Err(err).Str("version", f.wanted(inUse)).Msg("cannot change over to the version of the game's data that is in use")
			return err
		}
		f.current = data
		builtin.Turn(t).SetData(data)
		t.Log().Info().Str("version", data.Version).Msg("changed over to another version of the game's data")
		return nil
	})
}

func (f *Follower) read(t *user.Turn, version string) (data *engine.Data, _ error) {
	for _, known := range []*engine.Data{f.current, f.builtIn} {
		if known.Version == version {
			return known, nil
		}
	}
	err := f.oneReader.Do(t, func() error {
		if f.latest.version != version {
			archives, err := user.Await(t, procs.ReadData{Version: version})
			if err != nil {
				return err
			}
			read, err := user.Offload(t, f.offloaded, func() (r reading, _ error) {
				r.version = version
				r.data, r.refusal = f.parse(version, archives)
				return r, nil
			})
			if err != nil {
				return packets.Errorf(packets.BadRequest, "%.4000s", err)
			}
			f.latest = read
		}
		data, f.latestUntil = f.latest.data, t.Now().Add(keepReady)
		if f.latest.refusal != nil {
			return packets.Errorf(packets.BadRequest, "%.16000s", f.latest.refusal)
		}
		return nil
	})
	return data, err
}
