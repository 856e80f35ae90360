// Package user is the layer in which a game's code runs. It knows players, and reaches sockets,
// the cluster and the database only through queues.
//
// A game is given a [Registry], adds its features and handlers to it, and gets a [Turn] each time
// that a handler runs. One goroutine owns everything in a shard. A handler runs as a coroutine of
// that goroutine, so only one handler runs at any instant, and game code needs no locks. A handler
// that waits, for example in [Await], is parked while other turns go on.
package user

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/packets"
)

// A Turn is one run of a handler. The turns of one player run one after another, also across waits, and so
// do those of one actor. A job's turn belongs to neither, unless the job is an actor's.
// A Turn is valid only inside its handler: do not keep it, or hand it to a goroutine.
type Turn engine.Turn

func (t *Turn) inner() *engine.Turn { return (*engine.Turn)(t) }

// plain adapts a function of a turn to the engine.
func plain(fn func(*Turn) error) func(*engine.Turn) error {
	return func(t *engine.Turn) error { return fn((*Turn)(t)) }
}

// Player returns the id of the turn's player, or 0 if it has none.
func (t *Turn) Player() int64 { return t.inner().Player() }

// Name returns the name of the turn's player, or "" if it has none.
func (t *Turn) Name() string { return t.inner().Name() }

// Addr returns the address of the turn's client, or the zero address if it has none.
func (t *Turn) Addr() netip.Addr { return t.inner().Connection().Addr }

// ClientVersion returns the version that the turn's client has stated in its HELLO, cut to 64 bytes.
// It is "" if the client has stated none, and in a turn that has no client.
func (t *Turn) ClientVersion() string { return t.inner().ClientVersion() }

// ClientAtLeast reports whether the turn's client has stated this version, such as "1.4", or a later one.
func (t *Turn) ClientAtLeast(least string) bool {
	return version.Compare(t.ClientVersion(), least) >= 0
}

// Shard returns the id of the shard that the turn runs on. On a server with one
// shard, that is the server's id.
func (t *Turn) Shard() string { return t.inner().Shard().ID() }

// Now returns the shard's time. Use it in place of time.Now, so that tests need not sleep.
func (t *Turn) Now() time.Time { return t.inner().Now() }

// Rand returns a source of randomness that players cannot predict. A resent request
// draws the same numbers as its first run, on any server, so its answer agrees with
// what that run has stored. In a test, the numbers follow from a fixed seed.
func (t *Turn) Rand() *rand.Rand { return t.inner().Rand() }

// Log returns a logger that names the turn's packet, its player and its client's version.
func (t *Turn) Log() *zerolog.Logger { return t.inner().Log() }

// Push sends a GSCL notification to the turn's own client. If the connection has
// dropped, the client gets it when it resumes.
func (t *Turn) Push(p packets.Packet) { t.inner().Push(p) }

// Join puts the turn's player in a [Channel] for its session on this server, so a
// feature joins when it loads. A player can be in 256.
func (t *Turn) Join(channel string) { t.inner().Join(channel) }

// Part undoes Join.
func (t *Turn) Part(channel string) { t.inner().Part(channel) }

// Leave ends the session of the turn's player once this turn has ended, and closes
// its connection with the given reason.
func (t *Turn) Leave(why *packets.Error) { t.inner().Leave(why) }

// Flag returns the value that an operator has given a feature flag, or fallback
// if it has none of that type.
func Flag[T bool | float64 | string](t *Turn, name string, fallback T) T {
	if value, ok := t.inner().Flag(name).(T); ok {
		return value
	}
	return fallback
}

// Emit tells operators' scripts of an event, which they take with on(name, fn).
// data is copied at once, and only if a script listens; it converts as the results
// of console functions do. Emit never waits: a script that is far behind misses events.
func Emit(t *Turn, name string, data any) { t.inner().Emit(name, data) }
