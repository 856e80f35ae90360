package user

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const noSeq = queue.NoSeq

// A Turn is one run of a handler. A player's turns run one after another, also
// across waits. A Turn is valid only inside its handler: do not keep it, or hand
// it to a goroutine.
type Turn struct {
	layer   *Layer
	mailbox *mailbox            // nil if the turn stands outside any
	player  *player             // nil in a guest's or a member's turn
	conn    *connection         // a guest's, or where an immediate request came from
	asker   *clusterpb.Envelope // the REQUEST that a member's turn serves
	job     job
	co      *coroutine // nil if the turn cannot wait
	progress
}

// progress is what a turn has done so far.
type progress struct {
	writes, messages int64      // made so far; they number the next one
	touched          featureSet // whose state the turn has seen
	replayed         bool       // a write gave the result of an earlier run
	doubtful         bool       // a write's outcome is unknown
}

// Player returns the id of the turn's player, or 0 if it has none.
func (t *Turn) Player() int64 {
	if t.player == nil {
		return 0
	}
	return t.player.Player
}

// Name returns the name of the turn's player, or "" if it has none.
func (t *Turn) Name() string {
	if t.player == nil {
		return ""
	}
	return t.player.Name
}

// Now returns the layer's time. Use it in place of time.Now, so that tests need not sleep.
func (t *Turn) Now() time.Time { return t.layer.now }

// Rand returns the layer's source of randomness: ChaCha8, so that players cannot
// predict it. A server seeds it from the system, and a test with a fixed seed.
func (t *Turn) Rand() *rand.Rand { return t.layer.cfg.Rand }

// Log returns a logger that names the turn's packet and player.
func (t *Turn) Log() *zerolog.Logger {
	with := t.layer.cfg.Log.With().Str("turn", t.job.handler.info.Name)
	if t.player != nil {
		with = with.Int64("player", t.player.Player).Str("name", t.player.Name)
	}
	log := with.Logger()
	return &log
}

// Flag returns the value that an operator has given a feature flag, or fallback
// if it has none of that type.
func Flag[T bool | float64 | string](t *Turn, name string, fallback T) T {
	if value, ok := t.layer.flags[name].(T); ok {
		return value
	}
	return fallback
}

func (t *Turn) mustRun() {
	if t.layer.current != t {
		panic("user: a Turn was used outside its handler")
	}
}

func (t *Turn) mustPlayer() *player {
	t.mustRun()
	if t.player == nil {
		panic("user: this turn has no player")
	}
	return t.player
}

// run is the one place where handlers are called and their outcome is dealt with.
func (t *Turn) run() {
	l := t.layer
	t.takeLoop("started")
	ack, err := t.call()
	if l.closed || err != nil && errors.Is(err, errPassed) {
		return
	}
	var refusal *packets.Error
	if err != nil {
		refusal = t.refusal(err)
	}
	t.account(refusal)
	if t.player != nil && (t.replayed || t.doubtful) {
		l.distrust(t.player, t.touched&l.registry.storedFeatures())
	}
	switch {
	case t.asker != nil:
		l.served(t, ack, refusal)
	case t.job.seq == noSeq:
	case t.conn != nil:
		l.write(t.conn, answer(ack, refusal), uint32(t.job.seq))
	default:
		l.answerPlayer(t.player, uint32(t.job.seq), answer(ack, refusal), t.replayed)
		if t.writes > 0 {
			t.player.requests.markStored(uint32(t.job.seq))
		}
	}
}

// call runs the handler. A panic costs the turn, and the player's state in memory.
func (t *Turn) call() (ack packets.Packet, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err = t.panicked(cause); t.player != nil {
				t.layer.distrust(t.player, ^featureSet(0))
			}
		}
	}()
	h := t.job.handler
	switch {
	case h.off && !t.repeatsWrite():
		return nil, errDisabled
	case t.job.fromClient && t.player == nil && h.audience == players:
		return nil, errNotLoggedIn
	case t.player != nil && !h.immediate:
		if err := t.refresh(h.feature); err != nil {
			return nil, err
		}
	}
	return h.run(t, t.job.packet)
}

// contain runs one step of a turn, so that a panic costs only that step.
func (t *Turn) contain(step func(*Turn) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = t.panicked(cause)
		}
	}()
	return step(t)
}

func (t *Turn) panicked(cause any) error {
	if !t.layer.closed {
		t.layer.stats.Panics++
		t.Log().Error().Str("panic", fmt.Sprint(cause)).Str("stack", string(debug.Stack())).Msg("handler panicked")
	}
	return errInternal
}

// refusal returns what the other side may learn of err, and logs the rest.
func (t *Turn) refusal(err error) *packets.Error {
	refusal := packets.RefusalOf(err)
	if refusal == nil {
		t.Log().Error().Err(err).Msg("handler failed")
		return packets.RefusalOf(errInternal)
	}
	if zerolog.GlobalLevel() <= zerolog.DebugLevel {
		t.Log().Debug().Str("code", refusal.Code).Msg(refusal.Message)
	}
	return refusal
}
