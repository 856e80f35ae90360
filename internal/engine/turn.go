package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const noSeq = queue.NoSeq

// A Turn is one run of a handler. user.Turn is defined as this type, so it must have no exported field,
// and embed nothing that has an exported method.
type Turn struct {
	task    sched.Task[*Turn]
	shard   *Shard
	mailbox *mailbox    // nil if the turn stands outside any
	player  *player     // nil unless it is a player's turn
	conn    *connection // an anonymous connection, or where a request that runs at once came from
	actor   *Actor      // nil unless it is an actor's turn
	item    item
	progress
}

// progress is what a turn has done so far.
type progress struct {
	number          int64 // makes its keys unique if no request caused it; 0 until it is needed
	saves, messages int64 // made so far; they number the next one
	writes          writes.Log
	touched         featureSet    // whose state the turn has seen
	random          *rand.Rand    // nil until it is needed
	data            *Data         // the version of the game's data that it has seen, if any
	retry           *writes.Retry // set within Retry
	detached        bool          // it is doing work that is no part of its request, such as loading a feature
	storedApart     bool          // see [Turn.NoteStored]
}

// An abort is a panic with which the engine refuses a turn, from a function that returns no error.
type abort struct {
	refusal *packets.Error
	local   bool // only the stored states that the turn has used so far need to be loaded again
}

// asker returns the REQUEST of another turn that this one answers, or nil.
func (t *Turn) asker() *clusterpb.Envelope {
	if e := t.item.envelope; e != nil && e.Kind == clusterpb.Envelope_REQUEST {
		return e
	}
	return nil
}

// Shard returns the shard that the turn runs on.
func (t *Turn) Shard() *Shard { return t.shard }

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

// Now returns the shard's time.
func (t *Turn) Now() time.Time { return t.shard.clock.Now() }

// Log returns a logger that names the turn's packet, its player or actor, and its client's version.
func (t *Turn) Log() *zerolog.Logger {
	with := t.shard.cfg.Log.With().Str("turn", t.item.handler.Info.Name)
	if t.player != nil {
		with = with.Int64("player", t.player.Player).Str("name", t.player.Name)
	}
	if stated := t.ClientVersion(); stated != "" {
		with = with.Str("client_version", stated)
	}
	if t.actor != nil {
		with = with.Stringer("actor", t.actor)
	}
	log := with.Logger()
	return &log
}

func (t *Turn) mustRun() {
	if !t.shard.sched.IsRunning(&t.task) {
		panic("user: a Turn was used outside its handler")
	}
}

func (t *Turn) mustPlayer() *player {
	t.mustRun()
	if t.actor != nil {
		panic("user: this is a turn of " + t.actor.String() + ", and has no player. Turn.Caller says who has asked. " +
			"Read what you need of a player in that player's own turn, and send it along with user.Ask or world.Ask")
	}
	if t.player == nil {
		panic("user: this turn has no player")
	}
	return t.player
}

// mustWait panics unless t may park. Call it before arranging to be woken.
func (t *Turn) mustWait() {
	t.mustRun()
	if !t.task.CanPark() {
		panic("user: a handler that runs outside the mailbox cannot wait")
	}
}

// wake makes a new or parked turn ready.
func (t *Turn) wake() {
	t.task.Value = t
	t.shard.sched.Wake(&t.task)
}

// park gives control back to the loop until t is woken, and returns for how long that was.
// An operator is told what it waits for, and which one, if there are several.
func (t *Turn) park(what, which string) time.Duration {
	s := t.shard
	s.reading.digest(&t.item)
	t.yieldLoop()
	wait := sched.Wait{What: what, Which: which, Since: s.watch.Mark}
	if t.player.traced() {
		t.player.noteItem("parked", &t.item, describeWait(wait))
	}
	s.sched.Park(wait)
	t.takeLoop("woken")
	return s.watch.Mark - wait.Since
}

// Spawn starts a turn of no player.
func (s *Shard) Spawn(name string, fn func(*Turn) error) {
	(&Turn{shard: s, item: *choreItem(name, nil, fn)}).wake()
}

// runAtOnce runs a handler on the loop's own stack.
func (s *Shard) runAtOnce(t Turn) {
	s.instant = t
	s.instant.shard, s.instant.task.Value = s, &s.instant
	s.sched.RunNow(&s.instant.task)
}

// run is the one place where handlers are called.
func (t *Turn) run() {
	t.takeLoop("started")
	frame, err := t.call()
	if t.shard.sched.Closed() || err != nil && errors.Is(err, errPassed) {
		return
	}
	var refusal *packets.Error
	if err != nil {
		refusal = t.refusal(err)
	}
	refusal = t.truthful(refusal)
	t.account(refusal)
	if t.mayDisagree(refusal != nil) {
		t.distrust(t.touched, true)
	}
	if t.actor == nil || !t.answerForActor(err, refusal) {
		t.answer(frame, refusal)
	}
}

// distrust has the state in memory of the turn's player or actor loaded again.
func (t *Turn) distrust(features featureSet, storedOnly bool) {
	switch {
	case t.player != nil:
		t.player.distrust(features, storedOnly)
	case t.actor != nil:
		t.actor.discard(distrusted)
	}
}

func (t *Turn) ended() {
	if t.mailbox != nil {
		t.mailbox.turnEnded()
	}
}

// call runs the handler, and returns its encoded answer, if it has one, in a buffer that is soon reused.
// A panic fails the turn, and discards its player's or actor's state in memory.
func (t *Turn) call() (frame []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = t.panicked(cause)
			if aborted, _ := cause.(abort); aborted.local {
				t.distrust(t.touched, true)
			} else {
				t.distrust(allFeatures, false)
			}
		}
	}()
	if err := t.prepare(); err != nil {
		return nil, err
	}
	ack, err := t.item.handler.Run(t, t.item.packet)
	if t.saves > 0 && t.repeatsWrite() {
		_ = t.saveAhead() // only the database can tell whether these are the first run's writes
	}
	if err != nil || ack == nil {
		return nil, err
	}
	return t.shard.out.draft(ack, uint32(max(t.item.seq, 0))), nil
}

// prepare loads the state that the handler needs, or returns why the handler must not run.
func (t *Turn) prepare() error {
	if t.actor != nil {
		if err := t.actor.admitTurn(t); err != nil {
			return err
		}
	}
	h := t.item.handler
	switch {
	case h.off && !t.repeatsWrite():
		return errDisabled
	case t.item.fromClient && t.player == nil && h.Audience == ForPlayer:
		return errNotLoggedIn
	case t.player == nil || h.AtOnce:
		return nil
	}
	if refusal := t.awaitBudget(); refusal != nil {
		return refusal
	}
	return t.refresh(h.Feature)
}

// Detached runs work that is no part of the turn's request, and so has its own keys and outcomes.
func (t *Turn) Detached(step func(*Turn) error) error {
	request := t.progress
	t.progress = progress{detached: true, data: request.data}
	defer func() {
		request.touched, request.data = request.touched|t.touched, t.data
		t.progress = request
	}()
	return t.contain(step)
}

// NoteStored says that detached work has stored something for the turn's request, so a refusal must not deny that.
func (t *Turn) NoteStored() { t.storedApart = true }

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
	if !t.shard.sched.Closed() {
		t.shard.stats.Panics++
		t.Log().Error().Str("panic", fmt.Sprint(cause)).Str("stack", string(debug.Stack())).Msg("handler panicked")
	}
	return errInternal
}
