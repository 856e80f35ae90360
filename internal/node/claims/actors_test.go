package claims_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
)

// The tests take turns, as each sets what the next servers register.
var register func(*user.Registry)

func TestMain(m *testing.M) {
	gametest.Main(m, server.Game{Name: "actors", Register: func(r *user.Registry) { register(r) }})
}

// A counter is an actor that keeps a number in memory and in the table counts.
type counter struct {
	key string
	n   int64
}

// A world is servers with one kind of actor, which takes its orders as text.
type world struct {
	*ct.Local
	t        *testing.T
	servers  []*ct.LocalServer
	kinds    map[string]*user.Actor[string, counter] // by server
	events   []string
	registry *user.Registry // of the latest server
	// onLoad, if set, ends each load.
	onLoad func(*user.Turn, *counter)
	away   bool // loads fail as they do without the database
}

func start(t *testing.T, servers int, declare func(*world, *user.Actor[string, counter]), settings ...string) *world {
	w := &world{t: t, kinds: map[string]*user.Actor[string, counter]{}}
	register = func(r *user.Registry) {
		counters := user.NewActor(r, "counter", w.load)
		w.registry = r
		w.kinds[fmt.Sprint("server-", len(w.kinds)+1)] = counters
		user.ServeOn(counters, func(c *counter, t *user.Turn, req *clusterpb.GSGS_LUA_REQ) (*clusterpb.GSGS_LUA_ACK, error) {
			err := w.obey(c, t, req.Code)
			return &clusterpb.GSGS_LUA_ACK{Value: fmt.Append(nil, c.n), Output: []byte(t.Shard())}, err
		})
		user.ReceiveOn(counters, func(c *counter, t *user.Turn, order *clusterpb.GSGS_WHISPER_NOT) error {
			return w.obey(c, t, order.Text)
		})
		user.HandleOn(counters, func(*user.Turn, *gamepb.CLGS_BUY_REQ) (string, error) { return "a", nil },
			func(c *counter, t *user.Turn, req *gamepb.CLGS_BUY_REQ) (*gamepb.GSCL_BUY_ACK, error) {
				err := w.obey(c, t, req.Item)
				return &gamepb.GSCL_BUY_ACK{Count: c.n, Gold: t.Caller().Player}, err
			})
		user.HandleOn(counters, func(*user.Turn, *gamepb.CLGS_PROFILE_REQ) (string, error) { return "a", nil },
			func(c *counter, _ *user.Turn, _ *gamepb.CLGS_PROFILE_REQ) (*gamepb.GSCL_PROFILE_ACK, error) {
				return &gamepb.GSCL_PROFILE_ACK{Gold: c.n}, nil
			}, user.AtOnce())
		user.HandleOn(counters, func(*user.Turn, *gamepb.CLGS_UPDATE_HP_REQ) (string, error) { return "missing", nil },
			func(_ *counter, _ *user.Turn, req *gamepb.CLGS_UPDATE_HP_REQ) (*gamepb.GSCL_UPDATE_HP_ACK, error) {
				return req.NewAck(), nil
			})
		user.HandleFunc(r, func(t *user.Turn, req *gamepb.CLGS_SELL_REQ) (_ *gamepb.GSCL_SELL_ACK, err error) {
			for i := int64(0); i < req.Count && err == nil; i++ {
				err = user.Send(t, counters.At("a"), &clusterpb.GSGS_WHISPER_NOT{Text: req.Item})
			}
			return req.NewAck(), err
		})
		if declare != nil {
			declare(w, counters)
		}
	}
	w.Local = ct.StartLocal(t, ct.Options{Set: settings})
	w.Exec(t, `CREATE TABLE counts (key text, added bigint)`)
	w.servers = append(w.servers, w.LocalServer)
	for len(w.servers) < servers {
		w.servers = append(w.servers, w.AddServer())
	}
	return w
}

func (w *world) load(t *user.Turn, key string) (*counter, error) {
	if key == "missing" {
		return nil, packets.Errorf(packets.NotFound, "no such counter")
	}
	if w.away {
		return nil, packets.Errorf(packets.Unavailable, "the database is away")
	}
	w.events = append(w.events, "load "+key)
	n, err := user.Await(t, ct.SQL(`SELECT coalesce(sum(added), 0)::bigint FROM counts WHERE key = $1`, key))
	c := &counter{key, n}
	if w.onLoad != nil {
		w.onLoad(t, c)
	}
	return c, err
}

// obey carries out orders such as "sleep add".
func (w *world) obey(c *counter, t *user.Turn, orders string) (err error) {
	for _, order := range strings.Fields(orders) {
		switch order {
		case "add":
			_, err = user.Await(t, ct.SQL(`INSERT INTO counts VALUES ($1, 1)`, c.key))
			if err == nil {
				c.n++
			}
		case "count": // only in memory
			c.n++
		case "sleep":
			user.Sleep(t, time.Second)
		case "panic":
			panic("on purpose")
		case "refuse":
			err = packets.Errorf("REFUSED", "on purpose")
		case "ask":
			_, err = user.Ask(t, w.kinds[t.Shard()].At("other"), &clusterpb.GSGS_LUA_REQ{})
		case "locate":
			_, err = user.Locate(t, user.Player(1))
		default:
			w.events = append(w.events, order)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A reply is an actor's number and its shard, or the code of a refusal.
type reply struct {
	n           int
	shard, code string
}

func (w *world) askIn(t *user.Turn, key, orders string) reply {
	ack, err := user.Ask(t, w.kinds[t.Shard()].At(key), &clusterpb.GSGS_LUA_REQ{Code: orders})
	n, _ := strconv.Atoi(string(ack.GetValue()))
	return reply{n, string(ack.GetOutput()), packets.CodeOf(err)}
}

func (w *world) ask(from *ct.LocalServer, key, orders string) (r reply) {
	w.t.Helper()
	_ = from.Do(func(t *user.Turn) error {
		r = w.askIn(t, key, orders)
		return nil
	})
	return r
}

// askLater starts a request, whose reply is there once enough time has passed.
func (w *world) askLater(from *ct.LocalServer, key, orders string) *reply {
	r := new(reply)
	from.Shard.Spawn("test", builtin.Func(func(t *user.Turn) error {
		*r = w.askIn(t, key, orders)
		return nil
	}))
	w.Advance(0)
	return r
}

// split returns the server that has an actor, which it loads, and another.
func (w *world) split(key string) (owner, other *ct.LocalServer) {
	shard := w.ask(w.servers[0], key, "").shard
	i := slices.IndexFunc(w.servers, func(s *ct.LocalServer) bool { return s.ID == shard })
	return w.servers[i], w.servers[(i+1)%len(w.servers)]
}

func (w *world) want(what string, got, wanted any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		w.t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func (w *world) wantEvents(wanted ...string) {
	w.t.Helper()
	w.want("the events", strings.Join(w.events, ", "), strings.Join(wanted, ", "))
	w.events = nil
}

func (w *world) claims() int64 { return w.Int(w.t, `SELECT count(*) FROM lamina.claims`) }

func (w *world) stored() int64 { return w.Int(w.t, `SELECT count(*) FROM counts`) }

func TestEveryServerReachesTheOneOwnerWhoseTurnsDoNotOverlap(t *testing.T) {
	w := start(t, 3, nil)
	var replies []*reply
	for i, s := range w.servers {
		replies = append(replies, w.askLater(s, "a", fmt.Sprintf("begin%d sleep add end%d", i, i)))
	}
	w.Advance(3 * time.Second)
	for i, r := range replies {
		w.want("the reply", *r, reply{n: i + 1, shard: replies[0].shard})
	}
	w.wantEvents("load a", "begin0", "end0", "begin1", "end1", "begin2", "end2")

	// A new server would pick some of the actors for itself, and learns that they have owners.
	owners := map[string]bool{}
	for i := range 30 {
		owners[w.ask(w.servers[0], strconv.Itoa(i), "count").shard] = true
	}
	w.want("the servers with actors", len(owners), 3)
	late := w.AddServer()
	for i := range 30 {
		w.want("the count", w.ask(late, strconv.Itoa(i), "count").n, 2)
	}
}

func TestAHandlerThatOnlyReadsDoesNotWaitForTheMailbox(t *testing.T) {
	w := start(t, 1, nil)
	ann := w.Login("Ann")
	w.askLater(w.LocalServer, "a", "count sleep count")
	before := w.Now()
	w.want("the count", ct.Call(ann, &gamepb.CLGS_PROFILE_REQ{}).Gold, 1)
	w.want("the wait", w.Now().Sub(before), time.Duration(0))
}

func TestARefusedLoadOrABadKeyLeavesNothing(t *testing.T) {
	w := start(t, 2, nil)
	w.want("the refusal", w.ask(w.LocalServer, "missing", "add").code, packets.NotFound)
	for _, key := range []string{"", strings.Repeat("x", 201), "a\x00", "\xff"} {
		w.want("the refusal", w.ask(w.LocalServer, key, "add").code, packets.BadRequest)
	}
	w.want("the claims", w.claims(), 0)
	w.want("the actors", w.servers[0].Shard.Actors.Count()+w.servers[1].Shard.Actors.Count(), 0)
}

func saving(w *world, counters *user.Actor[string, counter]) {
	counters.OnUnload(func(c *counter, t *user.Turn) error { return w.obey(c, t, "add unload-"+c.key) })
}

func TestAnIdleActorIsUnloadedUnlessItHasATimer(t *testing.T) {
	w := start(t, 1, saving, "actors.idle_time=10s")
	w.ask(w.LocalServer, "idle", "")
	w.onLoad = func(t *user.Turn, _ *counter) {
		w.kinds[t.Shard()].After(t, 15*time.Second, func(c *counter, t *user.Turn) error { return w.obey(c, t, "timer") })
	}
	w.ask(w.LocalServer, "timed", "")
	w.Advance(11 * time.Second)
	w.wantEvents("load idle", "load timed", "unload-idle")
	w.Advance(10 * time.Second)
	w.wantEvents("timer", "unload-timed")
	w.want("the claims", w.claims(), 0)
	w.want("the count", w.ask(w.LocalServer, "idle", "").n, 1)
}

func TestAtTheLimitTheActorThatWasIdleLongestMakesRoom(t *testing.T) {
	w := start(t, 1, saving, "actors.per_shard=2")
	for _, key := range []string{"a", "b", "a", "c"} {
		w.ask(w.LocalServer, key, "")
	}
	w.wantEvents("load a", "load b", "unload-b", "load c")
	w.askLater(w.LocalServer, "a", "sleep")
	w.askLater(w.LocalServer, "c", "sleep")
	w.want("the refusal", w.ask(w.LocalServer, "d", "").code, packets.Busy)
}

func TestAnActorIsLoadedAgainWhenItsMemoryMayBeWrong(t *testing.T) {
	w := start(t, 1, saving)
	w.Panics = true
	for orders, code := range map[string]string{"count sleep panic": packets.Internal, "count sleep add refuse": packets.OutcomeUnknown} {
		failed, next := w.askLater(w.LocalServer, orders, orders), w.askLater(w.LocalServer, orders, "")
		w.Advance(2 * time.Second)
		w.want("the refusal", failed.code, code)
		w.want("the next reply", *next, reply{n: strings.Count(orders, "add"), shard: w.ID})
		w.wantEvents("load "+orders, "load "+orders)
	}
	w.want("a plain refusal", w.ask(w.LocalServer, "b", "count refuse").code, "REFUSED")
	w.want("the count", w.ask(w.LocalServer, "b", "").n, 1)
}

func TestAnActorMayNotWaitForAPlayerOrAnotherActor(t *testing.T) {
	w := start(t, 1, nil)
	w.Panics = true
	w.want("asking an actor", w.ask(w.LocalServer, "a", "ask").code, packets.Internal)
	w.want("locating a player", w.ask(w.LocalServer, "a", "locate").code, packets.Internal)
}

func TestAnActorAnswersSoonAfterItsServerIsKilled(t *testing.T) {
	w := start(t, 2, nil)
	owner, other := w.split("a")
	w.ask(other, "a", "add")
	w.split("b")
	owner.Kill()
	killed := w.Now()
	w.want("the reply", w.ask(other, "a", "add"), reply{n: 2, shard: other.ID})
	if took := w.Now().Sub(killed); took > 4*time.Second {
		t.Errorf("it took %v", took)
	}

	w.Exec(t, `UPDATE lamina.shard_leases SET expires = now() - interval '1 minute'`)
	w.Advance(31 * time.Second)
	w.want("the dead server's claims", w.Int(t, `SELECT count(*) FROM lamina.claims WHERE shard = $1`, owner.ID), 0)
	w.want("the leases", w.Int(t, `SELECT count(*) FROM lamina.shard_leases`), 1)
}

func TestAStaleOwnerCannotWrite(t *testing.T) {
	w := start(t, 2, nil)
	owner, other := w.split("a")
	stale := w.askLater(owner, "a", "sleep add")
	owner.Freeze()
	w.want("the new owner's reply", w.ask(other, "a", "add"), reply{n: 1, shard: other.ID})
	owner.Thaw()
	w.Advance(time.Second)
	// The write was refused, so the request has run again on the new owner.
	w.Advance(time.Second)
	w.want("the reply to the stale owner's request", *stale, reply{n: 2, shard: other.ID})
	w.want("the rows", w.stored(), 2)
	w.want("the stale owner's actors", owner.Shard.Actors.Count(), 0)
}

func TestAServerThatWakesServesNothingFromItsOldMemory(t *testing.T) {
	w := start(t, 2, nil)
	owner, other := w.split("a")
	ann := owner.Login("Ann")
	owner.Freeze()
	w.ask(other, "a", "add")
	owner.Thaw()
	w.want("the count", ct.Call(ann, &gamepb.CLGS_PROFILE_REQ{}).Gold, 1)
}

func TestAServerThatWakesWhileItCannotRenewItsLeaseServesNothingFromItsOldMemory(t *testing.T) {
	w := start(t, 2, nil)
	owner, other := w.split("a")
	owner.Freeze()
	w.ask(other, "a", "add")
	w.Exec(t, `ALTER TABLE lamina.shard_leases ADD CONSTRAINT no_renewal CHECK (false) NOT VALID`)
	owner.Thaw()
	seen := w.askLater(owner, "a", "")
	w.Advance(2 * time.Second)
	w.Exec(t, `ALTER TABLE lamina.shard_leases DROP CONSTRAINT no_renewal`)
	w.Advance(2 * time.Second)
	w.want("the reply", *seen, reply{n: 1, shard: other.ID})
}

func TestAResentRequestTakesEffectOnceAfterACrash(t *testing.T) {
	w := start(t, 2, nil)
	owner, other := w.split("a")
	ann, add := owner.Login("Ann"), &gamepb.CLGS_BUY_REQ{Item: "add"}
	w.want("the caller", ct.Call(ann, add).Gold, ann.ID)
	seq := ann.Seq
	owner.Kill()
	ann = other.Resume(ann)
	_, err := ct.Answer(ann, ann.Resend(seq, add), add)
	w.want("the resend's error", err, nil)
	w.want("the rows", w.stored(), 1)
	w.want("the count in memory", ct.Call(ann, &gamepb.CLGS_PROFILE_REQ{}).Gold, 1)
}

func TestAWriteForAReplacedPlayerIsRefused(t *testing.T) {
	w := start(t, 3, nil)
	owner, other := w.split("a")
	ann := other.Login("Ann")
	ann.Send(&gamepb.CLGS_BUY_REQ{Item: "sleep sleep sleep sleep add"})
	other.Freeze()
	owner.Login("Ann")
	w.Advance(5 * time.Second)
	w.want("the rows", w.stored(), 0)
}

func TestAStopMovesActorsAndLoadsThoseThatTickElsewhere(t *testing.T) {
	w := start(t, 2, func(w *world, counters *user.Actor[string, counter]) {
		saving(w, counters)
		counters.OnTick(time.Hour, func(*counter, *user.Turn) error { return nil })
	})
	owner, other := w.split("a")
	queued := []*reply{w.askLater(other, "a", "sleep add"), w.askLater(other, "a", "add")}
	owner.Stop()
	w.Advance(time.Second)
	w.want("the queued requests", []reply{*queued[0], *queued[1]}, []reply{{n: 1, shard: owner.ID}, {n: 2, shard: owner.ID}})
	w.wantEvents("load a", "unload-a", "load a")
	w.want("the reply", w.ask(other, "a", ""), reply{n: 3, shard: other.ID})

	other.Stop()
	w.wantEvents("unload-a")
	w.want("the claims", w.claims(), 0)
}

func TestOneCallerHasAShareOfTheMailboxAndTicksGoFirst(t *testing.T) {
	w := start(t, 1, func(w *world, counters *user.Actor[string, counter]) {
		counters.OnTick(500*time.Millisecond, func(c *counter, t *user.Turn) error { return w.obey(c, t, "tick") })
	})
	ann, bob := w.Login("Ann"), w.Login("Bob")
	w.askLater(w.LocalServer, "a", "sleep")
	ct.Refused(ann, packets.Busy, &gamepb.CLGS_SELL_REQ{Item: "count", Count: 1000})
	ct.Call(bob, &gamepb.CLGS_SELL_REQ{Item: "bob", Count: 1})
	w.Advance(time.Second)
	w.wantEvents("load a", "tick", "bob")
	w.want("Ann's messages", w.ask(w.LocalServer, "a", "").n, 64)
}

func TestARequestPastItsDeadlineIsDroppedUnrun(t *testing.T) {
	w := start(t, 1, nil)
	w.askLater(w.LocalServer, "a", "sleep sleep")
	err := w.Do(func(t *user.Turn) error {
		_, err := user.Ask(t, w.kinds[w.ID].At("a").Within(time.Second), &clusterpb.GSGS_LUA_REQ{Code: "late"})
		return err
	})
	w.want("the refusal", packets.CodeOf(err), packets.OutcomeUnknown)
	w.Advance(2 * time.Second)
	w.wantEvents("load a")
}

func TestAMessageThatWasAcknowledgedSurvivesAReload(t *testing.T) {
	w := start(t, 1, nil)
	w.Panics = true
	ann := w.Login("Ann")
	w.askLater(w.LocalServer, "a", "sleep panic")
	ct.Call(ann, &gamepb.CLGS_SELL_REQ{Item: "add", Count: 3})
	w.Advance(2 * time.Second)
	w.want("the rows", w.stored(), 3)
}

func TestAKindThatOnlyANewServerHasLivesThere(t *testing.T) {
	w := start(t, 1, nil)
	old := register
	var added *user.Actor[int64, struct{}]
	register = func(r *user.Registry) {
		old(r)
		added = user.NewActor[int64, struct{}](r, "added", nil)
		user.ServeOn(added, func(_ *struct{}, t *user.Turn, _ *clusterpb.GSGS_LUA_REQ) (*clusterpb.GSGS_LUA_ACK, error) {
			return &clusterpb.GSGS_LUA_ACK{Output: []byte(t.Shard())}, nil
		})
	}
	newer := w.AddServer()
	for key := range int64(10) {
		_ = newer.Do(func(t *user.Turn) error {
			ack, err := user.Ask(t, added.At(key), &clusterpb.GSGS_LUA_REQ{})
			w.want("its shard", cmp.Or(string(ack.GetOutput()), fmt.Sprint(err)), newer.ID)
			return nil
		})
	}
}

func TestActorsGoOnWhileTheirTablesAreOutOfReach(t *testing.T) {
	w := start(t, 2, nil, "database.lock_timeout=10ms")
	owner, other := w.split("a")
	ann := other.Login("Ann")
	locker := w.DB(t)
	if _, err := locker.Exec(t.Context(), `UPDATE lamina.shard_leases SET expires = now(); BEGIN; LOCK lamina.shard_leases`); err != nil {
		t.Fatal(err)
	}
	w.Advance(5 * time.Second)
	w.want("the reply", w.ask(other, "a", "count"), reply{n: 1, shard: owner.ID})
	w.want("a new actor", w.ask(other, "b", "").code, packets.Unavailable)
	ct.Call(ann, &pb.CLGS_PING_REQ{})
	if _, err := locker.Exec(t.Context(), `COMMIT`); err != nil {
		t.Fatal(err)
	}
	w.want("the reply", w.ask(w.AddServer(), "a", "count"), reply{n: 2, shard: owner.ID})
}

func TestTimersAndAcceptedMessagesOutlastAnOutage(t *testing.T) {
	w := start(t, 1, nil)
	w.Panics = true
	w.onLoad = func(t *user.Turn, _ *counter) {
		w.kinds[t.Shard()].After(t, time.Minute, func(c *counter, t *user.Turn) error { return w.obey(c, t, "timer-"+c.key) })
	}
	ann := w.Login("Ann")
	w.askLater(w.LocalServer, "a", "sleep panic")
	w.askLater(w.LocalServer, "b", "sleep panic")
	ct.Call(ann, &gamepb.CLGS_SELL_REQ{Item: "add", Count: 3})
	w.away = true
	w.Advance(30 * time.Second)
	w.away, w.events = false, nil
	w.Advance(70 * time.Second)
	w.want("the rows", w.stored(), 3)
	w.want("the timer of the actor that had no message", slices.Contains(w.events, "timer-b"), true)
}

func TestAnActorWhoseTicksAlwaysFailIsNotLoadedForEver(t *testing.T) {
	w := start(t, 1, func(_ *world, counters *user.Actor[string, counter]) {
		counters.OnTick(time.Second, func(*counter, *user.Turn) error { panic("on purpose") })
	})
	w.Panics = true
	w.ask(w.LocalServer, "a", "")
	w.Advance(time.Minute)
	w.wantEvents("load a", "load a")
}

func TestLoadsThatAreRefusedUseUpThePlayersDatabaseTime(t *testing.T) {
	w := start(t, 1, nil, "limits.database_time=1us")
	ann, missing := w.Login("Ann"), &gamepb.CLGS_UPDATE_HP_REQ{}
	ct.Refused(ann, packets.NotFound, missing)
	_, _ = ct.Try(ann, missing) // This one may still fit into the burst.
	ct.Refused(ann, packets.RateLimited, missing)
}

func TestAKindSetsItsOwnIdleTimeAndAJobLoadsItsActor(t *testing.T) {
	var job *user.ActorJob[string, string]
	w := start(t, 1, func(w *world, counters *user.Actor[string, counter]) {
		saving(w, counters)
		counters.KeepFor(time.Second)
		job = user.NewJobOn(counters, "obey", w.obey)
	})
	w.want("creating the job", w.Do(func(t *user.Turn) error {
		_, err := job.Create(t, "a", t.Now().Add(time.Minute), "job")
		return err
	}), nil)
	w.Advance(time.Minute + 2*time.Second)
	w.wantEvents("load a", "job", "unload-a")
}

func TestAnActorThatLosesItsClaimWhileItUnloadsIsGone(t *testing.T) {
	w := start(t, 1, saving, "actors.idle_time=10s")
	w.ask(w.LocalServer, "a", "")
	w.Exec(t, `DELETE FROM lamina.claims`)
	w.Advance(12 * time.Second)
	w.want("the actors", w.Shard.Actors.Count(), 0)
	w.want("the rows", w.stored(), 0)
}

func TestAnActorWhoseOnlyTimerFailsIsLoadedAgain(t *testing.T) {
	w := start(t, 1, nil)
	w.Panics = true
	w.onLoad = func(t *user.Turn, _ *counter) {
		w.kinds[t.Shard()].After(t, time.Second, func(c *counter, t *user.Turn) error { return w.obey(c, t, "panic") })
	}
	w.ask(w.LocalServer, "a", "")
	w.Advance(time.Minute)
	w.wantEvents("load a", "load a")
}
