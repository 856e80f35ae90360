package actors

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/examples/guild/pb"
	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

func TestAnOperatorSeesActorsAndADrainMovesThem(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	ann, home := c.Servers[0].Login(t, "Ann"), c.Servers[1]
	id := foundOn(t, c, ann, home)
	inspect := fmt.Sprintf(`local a = actors.inspect("guild", %d) return a.shard, a.state.bank`, id)
	want(t, "the guild", c.Center.Eval(t, inspect), home.ID+"\t300")
	ct.Eventually(t, "every guild is listed", func() bool { return c.Center.Eval(t, `#actors.list("guild")`) == fmt.Sprint(id) })
	want(t, "a guild that is not loaded", c.Center.Eval(t, `actors.inspect("guild", "1000") == nil`), "true")
	want(t, "the metric", home.Metric(`lamina_actors{kind="guild"}`), 1)

	c.Center.Eval(t, fmt.Sprintf("cluster.drain(%q)", home.ID))
	deposits := int64(0)
	ct.Eventually(t, "the guild has moved", func() bool {
		ct.Call(ann, &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: -1}) // no request fails meanwhile
		deposits++
		return info(ann, id).Shard != home.ID
	})
	want(t, "the bank", info(ann, id).Bank, 300-deposits)
	want(t, "the unloads", home.Metric(`lamina_actor_unloads_total{cause="drain",kind="guild"}`), 1)
}

func TestAGuildOutlivesItsServerAndTheCenter(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	ann := c.Servers[0].Login(t, "Ann")
	id := foundOn(t, c, ann, c.Servers[1])
	c.Servers[1].Kill()
	c.Center.Kill()
	ct.Eventually(t, "the guild answers", func() bool {
		seen, err := ct.Try(ann, &pb.CLGS_GUILD_INFO_REQ{Guild: id})
		return err == nil && seen.Bank == 300
	})
}

func TestAnOperatorRetriesAndCancelsJobs(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1})
	console := c.Center
	// This is its last attempt.
	c.Exec(t, `SELECT lamina.create_job('fussy', now()); UPDATE lamina.jobs SET attempts = 14`)
	later := c.Int(t, `SELECT lamina.create_job('fussy', now() + interval '1 day')`)
	ct.Eventually(t, "the job has failed", func() bool { return c.Servers[0].Metric(`lamina_jobs_failed{kind="fussy"}`) == 1 })
	if list := console.Eval(t, `jobs.list("failed")`); !strings.Contains(list, "it is not mended") {
		t.Errorf("the list lacks the error:\n%s", list)
	}

	cancel := fmt.Sprintf(`jobs.cancel("%d")`, later)
	want(t, "cancelling twice", console.Eval(t, cancel+", "+cancel), "true\tfalse")
	c.Servers[0].Eval(t, `flags.set("mended", true)`)
	want(t, "retrying", console.Eval(t, `jobs.retry(jobs.list("failed")[1].id)`), "true")
	ct.Eventually(t, "no job is left", func() bool { return console.Eval(t, `#jobs.list()`) == "0" })
	want(t, "jobs that were done", c.Servers[0].Metric(`lamina_job_attempts_total{kind="fussy",outcome="done"}`), 1)
}

func TestAnActorAnswersFromMemoryWhileItsLeaseWaitsForTheDatabase(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"database.lock_timeout=2m", "database.statement_timeout=3m"}})
	ann := c.Servers[0].Login(t, "Ann")
	id := found(t, c, ann)
	if _, err := c.DB(t).Exec(t.Context(), `BEGIN; SELECT FROM lamina.shard_leases FOR UPDATE`); err != nil {
		t.Fatal(err)
	}
	ct.Eventually(t, "the lease has run out", func() bool {
		return c.Int(t, `SELECT count(*) FROM lamina.shard_leases WHERE expires > now() - interval '1 second'`) == 0
	})
	want(t, "the bank", info(ann, id).Bank, 300)
}

func TestAJobOfAnUnknownKindShowsAsLate(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1})
	c.Exec(t, `SELECT lamina.create_job('fusy', now() - interval '1 hour'), lamina.create_job('tomorrow', now() + interval '1 day')`)
	ct.Eventually(t, "the job is reported", func() bool { return c.Servers[0].Metric(`lamina_jobs_late_seconds{kind="(unknown)"}`) >= 3600 })
}

func TestAStopNamesAnActorWhoseMessageItCutsShort(t *testing.T) {
	t.Parallel()
	server := ct.Start(t, ct.Options{Servers: 1, Set: []string{"server.stop_timeout=2s"}}).Servers[0]
	ct.Call(server.Login(t, "Ann"), &echo.CLGS_SELL_REQ{Count: 7})
	want(t, "the exit status", server.Terminate(), 1)
	if !strings.Contains(server.Log(), "blank 7") {
		t.Error("the log does not name the actor")
	}
}
