package room_test

import (
	"errors"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client/lockstep"
	"github.com/lamina-mmo/lamina/game/arena"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const lastFrame = 20

// A shortGame is over after lastFrame with the given result. With none, it goes on as a client that knows nothing of results does.
type shortGame struct {
	*arena.Arena
	result string
}

// A game whose result is forgery has other checksums than an honest one.
const forgery = "Ann has cheated"

func (g shortGame) Checksum() uint32 {
	if g.result == forgery {
		return ^g.Arena.Checksum()
	}
	return g.Arena.Checksum()
}

func (g shortGame) MatchResult(frame uint32) ([]byte, bool) {
	return []byte(g.result), g.result != "" && frame >= lastFrame
}

// A rival is a player whose session the test drives by the fake clock.
type rival struct {
	*ct.Player
	*lockstep.Session
	left *pb.GSCL_ROOM_LEFT_NOT
}

func (l *league) enter(p *ct.Player, req *pb.CLGS_ROOM_JOIN_REQ, result string) *rival {
	return l.enterWith(p, req, func(seed uint64) lockstep.Game { return shortGame{arena.New(seed, 1), result} })
}

func (l *league) enterWith(p *ct.Player, req *pb.CLGS_ROOM_JOIN_REQ, newGame func(uint64) lockstep.Game) *rival {
	ct.Call(p, req)
	return &rival{Player: p, Session: lockstep.NewSession(l.Now(), ct.Call(p, &pb.CLGS_LOCKSTEP_START_REQ{}), newGame, func(out packets.Packet) { p.Send(out) })}
}

func receive[T any, P packets.Pointer[T]](r *rival) {
	for _, push := range ct.Pushed[T, P](r.Player) {
		r.Receive(push)
	}
}

func (l *league) play(d time.Duration, rivals ...*rival) {
	for end := l.Now().Add(d); l.Now().Before(end); l.Advance(100 * time.Millisecond) {
		for _, r := range rivals {
			receive[pb.GSCL_LOCKSTEP_OFFER_NOT](r)
			receive[pb.GSCL_LOCKSTEP_CHUNK_NOT](r)
			receive[pb.GSCL_LOCKSTEP_FRAMES_NOT](r)
			receive[pb.GSCL_LOCKSTEP_WANT_NOT](r)
			for _, probe := range ct.Pushed[pb.GSCL_ROOM_PROBE_NOT](r.Player) {
				r.Send(&pb.CLGS_ROOM_PROBE_NOT{Nonce: probe.Nonce})
			}
			for _, left := range ct.Pushed[pb.GSCL_ROOM_LEFT_NOT](r.Player) {
				r.left = left
			}
			if err := r.Advance(l.Now(), nil); err != nil {
				l.t.Fatal(err)
			}
		}
	}
}

func (l *league) expectEnd(code, result string, rivals ...*rival) {
	l.t.Helper()
	for _, r := range rivals {
		if r.left.GetCode() != code || string(r.left.GetResult()) != result {
			l.t.Errorf("%s was told {%v}", r.Name, r.left)
		}
	}
	if len(l.results) != 1 || string(l.results[0].Data) != result || !l.results[0].Reported || l.results[0].Disputed != (code == "MATCH_DISPUTED") {
		l.t.Fatalf("the game has heard %+v", l.results)
	}
}

func TestTheMajorityDecidesAResult(t *testing.T) {
	l := newLeague(t)
	id := ct.Call(l.ann, match).Room.Id
	rivals := []*rival{
		l.enter(l.ann, join(id), "Ann wins"), l.enter(l.bob, join(id), "Bob wins"), l.enter(l.Login("Cy"), join(id), "Bob wins"),
		l.enter(l.Login("Fan"), watch(id), "Ann wins"),
	}
	l.play(3*time.Second, rivals...)
	l.expectEnd("MATCH_OVER", "Bob wins", rivals...)
	if players := l.results[0].Players; len(players) != 3 {
		t.Errorf("the players were %v", players)
	}
	ct.Refused(l.ann, packets.NotFound, join(id))
}

func TestNobodyDecidesAloneWhileASeatIsHeld(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	ann := l.enter(l.ann, join(id), "Ann wins")
	l.play(3*time.Second, ann)
	bob := l.enter(l.bob, join(id), "Bob wins")
	l.play(14*time.Second, ann, bob)
	if len(l.results) > 0 {
		t.Fatalf("the game has heard %+v", l.results)
	}
	l.play(2*time.Second, ann, bob)
	l.expectEnd("MATCH_DISPUTED", "", ann, bob)
}

func TestAPlayerWinsWhenTheOtherNeverComes(t *testing.T) {
	l := newLeague(t)
	ann := l.enter(l.ann, join(l.open(l.duel())), "Ann wins")
	l.play(11*time.Second, ann)
	l.expectEnd("MATCH_OVER", "Ann wins", ann)
	if result := l.results[0]; !slices.Equal(result.Players, []int64{ann.ID}) || len(result.Seated) != 2 {
		t.Errorf("the game has heard %+v", result)
	}
}

// playAndLeave plays a seated duel in which each player reports the given result, if any, and then both leave.
func (l *league) playAndLeave(annReports, bobReports string) {
	id := l.open(l.duel())
	l.play(3*time.Second, l.enter(l.ann, join(id), annReports), l.enter(l.bob, join(id), bobReports))
	ct.Call(l.ann, &pb.CLGS_ROOM_LEAVE_REQ{})
	ct.Call(l.bob, &pb.CLGS_ROOM_LEAVE_REQ{})
	l.Advance(time.Second)
}

func TestAWinnerMayLeaveAtOnce(t *testing.T) {
	l := newLeague(t)
	l.playAndLeave("Ann wins", "")
	l.expectEnd("MATCH_OVER", "Ann wins")
	if players := l.results[0].Players; !slices.Equal(players, []int64{l.ann.ID}) {
		t.Errorf("the players were %v", players)
	}
}

func TestAMatchIsDisputedIfItsPlayersDisagreeAndLeave(t *testing.T) {
	l := newLeague(t)
	l.playAndLeave("Ann wins", "Bob wins")
	l.expectEnd("MATCH_DISPUTED", "")
}

func TestWinningATieOfChecksumsWinsNoSeatedMatch(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	ann, bob := l.enter(l.ann, join(id), forgery), l.enter(l.bob, join(id), "")
	l.play(3*time.Second, ann, bob)
	ct.Call(l.bob, &pb.CLGS_ROOM_LEAVE_REQ{})
	l.play(15*time.Second, ann)
	l.expectEnd("MATCH_DISPUTED", "", ann)
}

// A claimGame is over after claimFrame, and its whole state is its result. Nothing in its rules changes that state.
type claimGame struct{ claim []byte }

const claimFrame = 300

func (g *claimGame) Step(lockstep.Frame) {}
func (g *claimGame) Save() []byte        { return slices.Clone(g.claim) }
func (g *claimGame) Checksum() uint32    { return crc32.ChecksumIEEE(g.claim) }

func (g *claimGame) Load(state []byte) error {
	g.claim = slices.Clone(state)
	return nil
}

func (g *claimGame) MatchResult(frame uint32) ([]byte, bool) { return g.claim, frame >= claimFrame }

// enterClaim enters a match of claimGame, as a client that has just been started. A cheater changes the state at the given frame.
func (l *league) enterClaim(p *ct.Player, id string, cheatsAt uint32) *rival {
	r := l.enterWith(p, join(id), func(uint64) lockstep.Game { return &claimGame{[]byte("a draw")} })
	r.cheatAt(cheatsAt)
	return r
}

func (r *rival) cheatAt(frame uint32) {
	r.OnConfirm = func(f lockstep.Frame, g lockstep.Game) {
		if f.Number == frame {
			_ = g.Load([]byte(forgery)) // It cannot fail.
		}
	}
}

func TestAStateThatIsForgedBeforeTheOtherEntersWinsNoSeatedMatch(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	ann := l.enterClaim(l.ann, id, 10)
	l.play(3*time.Second, ann)
	bob := l.enterClaim(l.bob, id, 0)
	l.play(24*time.Second, ann, bob)
	l.expectEnd("MATCH_DISPUTED", "", ann, bob)
}

func TestAReloadDisputesASeatedMatchOnlyIfItsStateIsForgedMeanwhile(t *testing.T) {
	for cheatsAt, end := range map[uint32][2]string{0: {"MATCH_OVER", "a draw"}, 100: {"MATCH_DISPUTED", ""}} {
		t.Run(end[0], func(t *testing.T) {
			l := newLeague(t)
			id := l.open(l.duel())
			ann, bob := l.enterClaim(l.ann, id, cheatsAt), l.enterClaim(l.bob, id, 0)
			l.play(2*time.Second, ann, bob)
			l.play(6*time.Second, ann)
			bob = l.enterClaim(l.bob, id, 0)
			l.play(20*time.Second, ann, bob)
			l.expectEnd(end[0], end[1], ann, bob)
		})
	}
}

// A silentGame never reports an honest result.
type silentGame struct{ claimGame }

func (g *silentGame) MatchResult(uint32) ([]byte, bool) { return g.claim, string(g.claim) == forgery }

func TestAStateThatIsForgedAfterTheOtherHasReportedWinsNoSeatedMatch(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	ann := l.enterWith(l.ann, join(id), func(uint64) lockstep.Game { return &silentGame{claimGame{[]byte("a draw")}} })
	ann.cheatAt(claimFrame + 60)
	l.play(500*time.Millisecond, ann) // Whoever has had the state longer wins a tie of checksums.
	bob := l.enterClaim(l.bob, id, 0)
	l.play(30*time.Second, ann, bob)
	l.expectEnd("MATCH_DISPUTED", "", ann, bob)
}

func TestTwoSeatedPlayersOutvoteACheater(t *testing.T) {
	l := newLeague(t)
	cy, opening := l.Login("Cy"), l.duel()
	opening.Players = append(opening.Players, cy.ID)
	id := l.open(opening)
	rivals := []*rival{l.enterClaim(l.ann, id, 100), l.enterClaim(l.bob, id, 0), l.enterClaim(cy, id, 0)}
	l.play(12*time.Second, rivals...)
	l.expectEnd("MATCH_OVER", "a draw", rivals...)
}

func TestALoserCannotPutADisputeOffForEverByReloading(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	ann, began := l.enter(l.ann, join(id), "Ann wins"), l.Now()
	for ann.left == nil && l.Now().Sub(began) < 3*time.Minute {
		l.play(10*time.Second, ann, l.enter(l.bob, join(id), ""))
	}
	l.expectEnd("MATCH_DISPUTED", "", ann)
	if took := l.Now().Sub(began); took < 2*time.Minute {
		t.Errorf("the match has waited only %v for a player who was catching up", took)
	}
}

func (l *league) end(id string, result []byte) error {
	return l.Do(func(t *user.Turn) error { return l.rooms.End(t, id, result) })
}

func TestGameCodeEndsARoomAndItsHookOutlastsAnOutage(t *testing.T) {
	l := newLeague(t, "database.lock_timeout=10ms")
	isle := l.duel()
	isle.Kind = "isle"
	id := l.open(isle)
	ct.Call(l.ann, join(id))
	if err := l.end(id, make([]byte, 4097)); packets.CodeOf(err) != packets.BadRequest {
		t.Errorf("a result that is too long gave %v", err)
	}

	// The lock makes the hook's write fail, as a database that is down does.
	locker := l.DB(t)
	_, err := locker.Exec(t.Context(), `BEGIN; LOCK game.ledger`)
	if err := errors.Join(err, l.end(id, []byte("called off"))); err != nil {
		t.Fatal(err)
	}
	if left := ct.Push[pb.GSCL_ROOM_LEFT_NOT](l.ann); left.Code != "MATCH_OVER" || string(left.Result) != "called off" {
		t.Errorf("Ann was told {%v}", left)
	}
	if err := l.end(id, nil); packets.CodeOf(err) != packets.NotFound {
		t.Errorf("a second end gave %v", err)
	}
	ct.Refused(l.bob, packets.NotFound, join(id))
	l.Advance(1500 * time.Millisecond)
	if err := locker.Close(t.Context()); err != nil || len(l.results) > 0 {
		t.Fatalf("the game has heard %v: %v", l.results, err)
	}
	l.Exec(t, `SET lock_timeout = 0; SELECT FROM game.ledger`) // waits for the lock to go

	l.Stop()
	if paid := l.Int(t, `SELECT count(*) FROM game.ledger WHERE reason LIKE '%prize%'`); paid != 1 || len(l.results) != 1 || l.results[0].Reported {
		t.Errorf("%d prizes are paid for %+v", paid, l.results)
	}
}
