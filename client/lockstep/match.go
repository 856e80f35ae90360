package lockstep

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Options hold a game's part in a match. Its functions run one at a time, and may not call the [Match].
type Options struct {
	// New returns the game as it is before the first frame.
	New func(seed uint64) Game
	// Input returns the state of the player's controls, about once a frame. A spectator needs none.
	Input func() []byte
	// OnConfirm, if set, follows each sealed frame. It is the place for what must not be rolled back.
	OnConfirm func(Frame, Game)
}

// A Match is a player's part in the match of a room. It goes on across resumes, until
// the player is no longer in the room. It may be used from any goroutine.
type Match struct {
	room *room.Room
	done chan struct{}
	err  error

	mu      sync.Mutex
	session *Session
	restart bool // the server must be asked again
}

// Play takes part in the match of a room that the player has entered. Call it once for each room.
func Play(ctx context.Context, r *room.Room, options Options) (*Match, error) {
	if about := r.Roster().Room; about.Mode != pb.RoomMode_ROOM_MODE_LOCKSTEP {
		return nil, fmt.Errorf("a room of the kind %s holds no lockstep match", about.Kind)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	c := r.Lobby().Client()
	m := &Match{room: r, done: make(chan struct{})}
	r.OnRejoin(m.askRestart)
	rules, err := client.Call(ctx, c, &pb.CLGS_LOCKSTEP_START_REQ{})
	if err = cmp.Or(err, r.Err()); err != nil {
		return nil, err
	}
	// Whatever is lost, also during a resume, is sent again.
	m.session = NewSession(time.Now(), rules, options.New, func(p packets.Packet) { _ = c.SendUnreliable(p) })
	m.session.OnConfirm = options.OnConfirm
	listen[pb.GSCL_LOCKSTEP_OFFER_NOT](c, m)
	listen[pb.GSCL_LOCKSTEP_CHUNK_NOT](c, m)
	listen[pb.GSCL_LOCKSTEP_FRAMES_NOT](c, m)
	listen[pb.GSCL_LOCKSTEP_WANT_NOT](c, m)
	go func() {
		defer close(m.done)
		m.err = m.run(time.Second/time.Duration(rules.FrameRate), options.Input)
	}()
	return m, nil
}

func listen[T any, P packets.Pointer[T]](c *client.Client, m *Match) {
	client.On(c, func(p P) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.room.Err() == nil {
			m.session.Receive(p)
		}
	})
}

func (m *Match) run(period time.Duration, input func() []byte) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-m.room.Done():
			return m.room.Err()
		case <-ticker.C:
		}
		if err := m.advance(input); err != nil {
			_ = m.room.Leave(m.room.Lobby().Client().Context()) // if this fails, the room drops the player for its silence
			return err
		}
	}
}

func (m *Match) advance(input func() []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.restart {
		m.restart = false
		client.Go(m.room.Lobby().Client(), m.session.Restart(), m.restarted)
	}
	var data []byte
	if input != nil {
		data = input()
	}
	return m.session.Advance(time.Now(), data)
}

func (m *Match) restarted(_ *pb.GSCL_LOCKSTEP_START_ACK, err error) {
	if err != nil {
		time.AfterFunc(time.Second, m.askRestart)
	}
}

func (m *Match) askRestart() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.restart = true
}

// View calls show with the newest state, which may be predicted, unless none has come yet.
// show may not change or keep it.
func (m *Match) View(show func(Game)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if game := m.session.Game(); game != nil {
		show(game)
	}
}

// Player returns the id that the player has in frames.
func (m *Match) Player() int64 { return m.session.rules.Player }

// Status returns how the match stands.
func (m *Match) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.session.Status()
}

// Wait returns why the match has ended for this player, once it has. If it has a result, [room.Room.Result] returns that.
func (m *Match) Wait() error {
	<-m.done
	return m.err
}
