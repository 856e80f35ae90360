package user

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const noSeq = queue.NoSeq

// maxRefusalBytes is where the message of a refusal is cut off.
const maxRefusalBytes = 16 << 10

// A Turn is one run of a handler. A player's turns run one after another, also
// across waits. A Turn is valid only inside its handler: do not keep it, or hand
// it to a goroutine.
type Turn struct {
	layer   *Layer
	mailbox *mailbox            // nil if the turn stands outside any
	player  *player             // nil in a guest's or a member's turn
	conn    *connection         // a guest's, or where an immediate request came from
	asker   *clusterpb.Envelope // the REQUEST of another turn that this one answers
	served  *servedRequest      // the note on that request, if it was for this shard and not for a player
	job     job
	co      *coroutine // nil if the turn cannot wait
	progress
}

// progress is what a turn has done so far.
type progress struct {
	number                  int64      // makes its keys unique if no request caused it; 0 until it is needed
	writes, saves, messages int64      // made so far; they number the next one
	touched                 featureSet // whose state the turn has seen
	random                  *rand.Rand // nil until it is needed
	retry                   *retry     // set within Retry
	loading                 bool       // it is loading a feature, ahead of its own work
	effects
}

// An abort is a panic with which the layer refuses a turn, from a function that returns no error.
type abort struct{ refusal *packets.Error }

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
	frame, err := t.call()
	if l.closed || err != nil && errors.Is(err, errPassed) {
		return
	}
	var refusal *packets.Error
	if err != nil {
		refusal = t.refusal(err)
	}
	refusal = t.truthful(refusal)
	t.account(refusal)
	// In each of these cases the handler's state in memory may no longer match the database.
	if t.player != nil && (t.replayed || t.unknown || t.reused || t.stored && refusal != nil) {
		l.distrust(t.player, t.touched&l.registry.storedFeatures())
	}
	switch {
	case t.asker != nil:
		l.answerAsker(t, frame, refusal)
		return
	case t.job.seq == noSeq:
		return
	case refusal != nil:
		frame = l.draft(errorAck(refusal), uint32(t.job.seq))
	}
	switch {
	case t.conn != nil:
		l.writeFrames(t.conn, frame)
	case refusal != nil && refusal.Code == packets.Replaced && t.player.phase > playing:
		// This answer is valid only for this session. If the login continues on another server, a resend must run there.
		if !queue.IsResumed(refusal) { // Without an answer, the client resumes and sends the request again.
			l.writeFrames(t.player.conn, frame)
		}
	default:
		l.chargeAnswer(t, frame)
		l.answerPlayer(t.player, &t.job, frame, t.writes > 0)
	}
}

// call runs the handler, and returns its answer, if it has one, as [Layer.draft] does. A panic fails
// the turn, and discards the player's state in memory.
func (t *Turn) call() (frame []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err = t.panicked(cause); t.player != nil {
				t.layer.distrust(t.player, ^featureSet(0))
			}
		}
	}()
	if err := t.prepare(); err != nil {
		return nil, err
	}
	ack, err := t.job.handler.run(t, t.job.packet)
	if t.saves > 0 && t.repeatsWrite() {
		_ = t.saveAhead() // only the database can tell whether these are the first run's writes
	}
	if err != nil || ack == nil {
		return nil, err
	}
	return t.layer.draft(ack, uint32(max(t.job.seq, 0))), nil
}

// prepare loads the state that the handler needs, or returns why the handler must not run.
func (t *Turn) prepare() error {
	h := t.job.handler
	switch {
	case h.off && !t.repeatsWrite():
		return errDisabled
	case t.job.fromClient && t.player == nil && h.audience == players:
		return errNotLoggedIn
	case t.player == nil || h.immediate:
		return nil
	}
	if refusal := t.awaitBudget(); refusal != nil {
		return refusal
	}
	return t.refresh(h.feature)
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
	if aborted, ok := cause.(abort); ok {
		return aborted.refusal
	}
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
	if len(refusal.Message) > maxRefusalBytes {
		refusal.Message = refusal.Message[:maxRefusalBytes]
	}
	if zerolog.GlobalLevel() <= zerolog.DebugLevel {
		t.Log().Debug().Str("code", refusal.Code).Msg(refusal.Message)
	}
	return refusal
}
