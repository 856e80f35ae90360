package rooms

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/game/arena"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	rooms "github.com/lamina-mmo/lamina/server/room"
)

// matchesVariable names the folder in which the servers save matches.
const matchesVariable = "TEST_MATCHES"

func init() {
	extras = append(extras, func(r *rooms.Rooms, _ *user.Registry) {
		r.Lockstep(rooms.Lockstep{
			Name: "saved", Capacity: 3, Spectators: 1, InputDelay: 1, Save: rooms.SaveIn(os.Getenv(matchesVariable)),
			OnDesync: func(t *user.Turn, d rooms.Desync) {
				t.Log().Info().Msgf("the game was told of %d in %s", d.Player, d.Room)
			},
		})
	})
}

// With so many balls, a snapshot takes several chunks.
func newTable(seed uint64) lockstep.Game { return arena.New(seed, 500) }

// A rival is a client in a match.
type rival struct {
	*lockstep.Match
	room  *room.Room
	id    int64
	cheat atomic.Bool // it is to change its state, once

	mu        sync.Mutex
	checksums map[uint32]uint32
	leftAt    uint32 // the frame in which it saw somebody leave
}

func newRival(t *testing.T, server *ct.Member, name string, join *pb.CLGS_ROOM_JOIN_REQ) *rival {
	r := &rival{checksums: map[uint32]uint32{}}
	c, id := login(t, server, name, client.Options{})
	lobby := room.NewLobby(c, room.Options{})
	var err error
	if r.id = id; join == nil {
		r.room, err = lobby.Create(t.Context(), &pb.CLGS_ROOM_CREATE_REQ{Kind: "saved"})
	} else {
		r.room, err = lobby.Join(t.Context(), join)
	}
	must(t, err)
	random := rand.New(rand.NewPCG(uint64(id), 0))
	r.Match, err = lockstep.Play(t.Context(), r.room, lockstep.Options{
		New: newTable, Input: func() []byte { return []byte{byte(random.Uint32())} }, OnConfirm: r.confirmed,
	})
	must(t, err)
	ct.Eventually(t, name+" takes part", func() bool { return r.Status().Playing || r.room.Spectator() && r.Status().Confirmed > 0 })
	return r
}

func (r *rival) confirmed(f lockstep.Frame, game lockstep.Game) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checksums[f.Number] = game.Checksum(); len(f.Left) > 0 {
		r.leftAt = f.Number
	}
	if r.cheat.Swap(false) {
		game.(*arena.Arena).Players[0].Score += 100
	}
}

// agree waits for a frame that is still to come, and compares the rivals' states in it.
func agree(t *testing.T, frames uint32, rivals ...*rival) {
	t.Helper()
	frame, seen := rivals[0].Status().Frame+frames, map[[2]uint32]bool{}
	for _, r := range rivals {
		ct.Eventually(t, "a frame is confirmed", func() bool { return r.Status().Confirmed >= frame })
		r.mu.Lock()
		seen[[2]uint32{r.checksums[frame], r.leftAt}] = true
		r.mu.Unlock()
	}
	want(t, "different states", len(seen), 1)
}

func TestLockstepAcrossServers(t *testing.T) {
	folder := t.TempDir()
	t.Setenv(matchesVariable, folder)
	c := ct.Start(t, ct.Options{})
	home, other := c.Servers[0], c.Servers[1]

	ann := newRival(t, home, "Ann", nil)
	id := ann.room.ID()
	agree(t, 35, ann) // from here on a newcomer needs a donor
	bob := newRival(t, other, "Bob", &pb.CLGS_ROOM_JOIN_REQ{Room: id})
	cy := newRival(t, other, "Cyrus", &pb.CLGS_ROOM_JOIN_REQ{Room: id})
	watcher := newRival(t, other, "Watcher", &pb.CLGS_ROOM_JOIN_REQ{Room: id, Spectate: true})
	agree(t, 5, ann, bob, cy, watcher)
	want(t, "a donor has given", home.Metric(`lamina_lockstep_snapshots_total{kind="saved",outcome="given"}`) > 0, true)

	bob.cheat.Store(true)
	ct.Eventually(t, "Bob has the majority's state", func() bool { return bob.Status().Loads == 2 })
	agree(t, 5, ann, bob, cy, watcher)
	want(t, "Bob was told", bob.Status().Desync > 0, true)
	want(t, "the log and the game were told", strings.Contains(home.Log(), "out of sync") && strings.Contains(home.Log(), "the game was told of"), true)

	// The players of a server that dies resume on the other, and go on from their own states.
	other.Kill()
	agree(t, 15, ann, bob, cy, watcher)
	want(t, "states that Cyrus has loaded", cy.Status().Loads, 1)

	must(t, cy.room.Leave(t.Context()))
	want(t, "why the match ended", cy.Wait(), room.ErrLeft)
	agree(t, 5, ann, bob, watcher)
	ann.View(func(game lockstep.Game) { want(t, "players", len(game.(*arena.Arena).Players), 2) })
	want(t, "desyncs", home.Metric(`lamina_lockstep_desyncs_total{kind="saved"}`), 1)

	for _, r := range []*rival{ann, bob, watcher} {
		must(t, r.room.Leave(t.Context()))
	}
	var recording *lockstep.Recording
	ct.Eventually(t, "the match is saved", func() bool {
		files, _ := filepath.Glob(filepath.Join(folder, "*.match"))
		if len(files) == 1 {
			file, _ := os.ReadFile(files[0])
			recording, _ = lockstep.ReadRecording(strings.NewReader(string(file)))
		}
		return recording != nil
	})
	_, err := recording.Replay(newTable)
	must(t, err)
}
