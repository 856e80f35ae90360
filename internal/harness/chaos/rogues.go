package chaos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// roguePatience bounds each of a rogue's requests. A fault may be in its way.
	roguePatience = 4 * time.Second
	roguePause    = 200 * time.Millisecond
	// burstFrames of the largest size are one second's worth of the default limit on bytes.
	burstFrames = 15
)

// A rogue is an account that misbehaves, within the default limits, while the robots play.
// It uses only the framework's packets, and talks only to other rogues, so it suits every game.
type rogue struct {
	cluster    *Cluster
	random     *mathrand.Rand
	login      *pb.CLGS_LOGIN_REQ
	accomplice *pb.CLGS_LOGIN_REQ
	round      int
	calm       bool // the cluster has recovered, so no fault excuses anything
}

// A habit is one way to misbehave. play does one round of it, and returns a violation if a guarantee
// was broken. Any other error means that the round did not finish.
type habit struct {
	name string
	play func(*rogue, context.Context) error
}

var habits = []habit{
	{"reused numbers", (*rogue).reuseSeq},
	{"silent links", (*rogue).fallSilent},
	{"bursts of the largest packets", (*rogue).burst},
	{"repeated logins", (*rogue).logInAgain},
}

type violation struct{ error }

// Misbehave runs the rogues until recovered is closed. Each then finishes one more round, with no faults.
func (c *Cluster) Misbehave(ctx context.Context, recovered <-chan struct{}) {
	account := func() *pb.CLGS_LOGIN_REQ {
		return &pb.CLGS_LOGIN_REQ{Name: "Rogue" + rand.Text()[:10], DeviceKey: rand.Text() + rand.Text(), Create: true}
	}
	var playing sync.WaitGroup
	for i, h := range habits {
		r := &rogue{cluster: c, random: mathrand.New(mathrand.NewPCG(c.Seed, uint64(1+i))), login: account(), accomplice: account()}
		playing.Go(func() { r.play(ctx, h, recovered) })
	}
	playing.Wait()
}

func (r *rogue) play(ctx context.Context, h habit, recovered <-chan struct{}) {
	finished := 0
	for giveUp := (time.Time{}); wait.Pause(ctx, roguePause); r.round++ {
		select {
		case <-recovered:
			if !r.calm {
				r.calm, giveUp = true, time.Now().Add(Patience)
			}
		default:
		}
		round, hangUp := context.WithCancel(ctx)
		err := h.play(r, round)
		hangUp()
		if err == nil {
			finished++
		}
		switch _, broken := errors.AsType[violation](err); {
		case broken:
			r.cluster.fail(err)
			return
		case r.calm && err == nil:
			r.cluster.Note("a rogue has finished %d rounds of %s", finished, h.name)
			return
		case r.calm && time.Now().After(giveUp):
			r.cluster.fail(fmt.Errorf("after the recovery, a rogue cannot finish a round of %s: %w", h.name, err))
			return
		}
	}
}

func (r *rogue) dial(ctx context.Context) (*rawConn, error) {
	addrs := r.cluster.Addrs()
	return dialRaw(ctx, addrs[r.random.IntN(len(addrs))])
}

func (r *rogue) logIn(ctx context.Context, login *pb.CLGS_LOGIN_REQ) (*rawConn, error) {
	c, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	ack, err := call(c, login)
	for packets.CodeOf(err) == packets.RateLimited && wait.Pause(ctx, roguePause) { // it has reached limits.account_logins
		ack, err = call(c, login)
	}
	c.token = ack.ResumeToken
	return c, err
}

func (r *rogue) resume(ctx context.Context, old *rawConn) (*rawConn, error) {
	c, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	ack, err := callAs(c, 0, &pb.CLGS_RESUME_REQ{ResumeToken: old.token})
	c.token, c.seq = ack.ResumeToken, old.seq
	return c, err
}

// reuseSeq makes a write, and then sends a different one under the same seq. It does so on the same
// connection, after a move, and when only the receipt is left of the first write.
func (r *rogue) reuseSeq(ctx context.Context) error {
	c, err := r.logIn(ctx, r.login)
	if err != nil {
		return err
	}
	if _, err := call(c, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "rogues-honest"}); err != nil {
		return err
	}
	for _, when := range []string{"on the same connection", "after a resume", "after its server had let it go"} {
		_, err := callAs(c, c.seq, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "rogues-forged"})
		switch {
		case err == nil:
			return violation{fmt.Errorf("a reused number was accepted: %s sent a different request under seq %d %s, and got an ACK", r.login.Name, c.seq, when)}
		case packets.RefusalOf(err) == nil:
			return err
		case when == "after its server had let it go":
			return nil
		case when == "after a resume":
			_ = c.Close()
			wait.Pause(ctx, min(r.cluster.settings.Account.Linger+500*time.Millisecond, Patience/4))
		}
		if c, err = r.resume(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// fallSilent leaves a connection open and unread while a whisper comes, and then logs in afresh.
func (r *rogue) fallSilent(ctx context.Context) error {
	if _, err := r.logIn(ctx, r.login); err != nil {
		return err
	}
	sender, err := r.logIn(ctx, r.accomplice)
	if err != nil {
		return err
	}
	text := fmt.Sprint("round ", r.round)
	if _, err := call(sender, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: r.login.Name, Text: text}); err != nil {
		return err
	}
	wait.Pause(ctx, time.Duration(r.random.Int64N(int64(2*time.Second))))
	c, err := r.logIn(ctx, r.login)
	if err != nil {
		return err
	}
	if _, err := call(c, &pb.CLGS_LOGOUT_REQ{}); err != nil {
		return err
	}
	// While faults go on, the database may have been away when the whisper came, and its server may then have died.
	if r.calm && !slices.Contains(c.whispers, text) {
		return violation{fmt.Errorf("an acknowledged whisper was lost: %s logged in afresh after its link had gone silent, and did not get it", r.login.Name)}
	}
	return nil
}

// burst sends the largest frames and the longest chat lines at once, and reads the answers only afterwards.
func (r *rogue) burst(ctx context.Context) error {
	c, err := r.logIn(ctx, r.login)
	if err != nil {
		return err
	}
	if _, err := call(c, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "rogues-loud"}); err != nil {
		return err
	}
	const fieldHeader = 8
	ping := &pb.CLGS_PING_REQ{Payload: make([]byte, r.cluster.settings.Limits.FrameBytes-fieldHeader)}
	line := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_NAMED, To: "rogues-loud", Text: strings.Repeat("😀", r.cluster.settings.Chat.MaxLength)}
	var frames []byte
	for range burstFrames {
		frames = packets.AppendFrame(packets.AppendFrame(frames, ping, c.seq+1), line, c.seq+2)
		c.seq += 2
	}
	if _, err := c.Write(frames); err != nil {
		return err
	}
	if _, err := answer(c, c.seq, line); err != nil && packets.RefusalOf(err) == nil {
		return err
	}
	wait.Pause(ctx, time.Second)
	return nil
}

// logInAgain logs one account in on several connections in a row, and leaves them all open.
// Each login ends the one before, so only the last may still be served.
func (r *rogue) logInAgain(ctx context.Context) error {
	var earlier *rawConn
	for range 4 {
		c, err := r.logIn(ctx, r.login)
		if err != nil {
			return err
		}
		if earlier != nil {
			if _, err := call(earlier, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "rogues-stale"}); err == nil {
				return violation{fmt.Errorf("a stale owner wrote: %s made a write on a connection whose login had been replaced", r.login.Name)}
			}
		}
		earlier = c
	}
	return nil
}
