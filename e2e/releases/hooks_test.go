package releases

import (
	"context"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

const stoppedLast = `SELECT count(*) FROM lamina.flags a, lamina.flags b WHERE a.name = 'left' AND b.name = 'stopped' AND a.value < b.value`

func TestSettingsAndHooksUnderTheFakeClock(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{Set: []string{"game.greeting=annyeong"}})
	want(t, "the greeting", ask(s.Login("Ann"), "greeting"), "annyeong")
	s.Stop()
	if s.Int(t, stoppedLast) != 1 {
		t.Error("OnStop did not run after the player had left")
	}
}

func TestOnStartSeesTheFlagsUnderTheFakeClock(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	s.SetFlag("event", true)
	seen := false
	s.AddServerOf(func(game *server.Game) {
		game.OnStart = func(ctx context.Context, s *server.Running) error {
			return s.Do(ctx, func(t *user.Turn) error {
				seen = user.Flag(t, "event", false)
				return nil
			})
		}
	})
	if !seen {
		t.Error("OnStart did not see the flag")
	}
}

func TestAServerTakesNothingBeforeOnStartHasReturned(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Servers: 1, Set: []string{"game.hooks=wait for a flag", "user.shards=2"}})
	s := c.Servers[0]
	s.Env = append(s.Env[:len(s.Env):len(s.Env)], "LAMINA_GAME_GREETING=moin")
	c.Center.Start()
	s.Start()
	ct.Eventually(t, "OnStart runs", func() bool { return c.Int(t, "SELECT count(*) FROM lamina.flags") == 1 })
	ann := s.Connect(t)
	login := ct.LoginRequest("Ann")
	seq := ann.Send(login)
	ct.Eventually(t, "the center is ready", c.Center.Ready)
	if s.Ready() || c.Center.Metric("lamina_servers") != 0 || c.Int(t, "SELECT count(*) FROM lamina.players") != 0 {
		t.Error("the server is in play while its OnStart runs")
	}

	c.Center.Eval(t, `flags.set("go on", true)`)
	if _, err := ct.Answer(ann, seq, login); err != nil {
		t.Fatal(err)
	}
	want(t, "the greeting", ask(ann, "greeting"), "moin")
	c.WaitReady()
	if status := s.Terminate(); status != 0 || c.Int(t, stoppedLast) != 1 {
		t.Errorf("the exit status is %d, or OnStop did not run after the player had left", status)
	}
}

func TestAFailedHookOrSettingEndsTheServerWithItsCause(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Servers: 1, Set: []string{"server.stop_timeout=2s"}})
	s := c.Servers[0]
	c.Center.Start()
	for _, run := range []struct {
		setting, cause string
		starts         bool
	}{
		{"game.hooks=fail to start", "the game's OnStart: the shop is out of reach", false},
		{"game.hooks=fail to stop", "the game's OnStop: it panicked: on purpose", true},
		{"game.hooks=hang at the stop", "the game's OnStop: it did not return in time", true},
		{"game.greting=hi", `--set: unknown setting "game.greting"; the nearest is game.greeting`, false},
	} {
		s.Set(run.setting)
		s.Start()
		if run.starts {
			c.WaitReady()
			s.Interrupt()
		}
		if status := s.Wait(); status != 1 {
			t.Errorf("%s: the exit status is %d", run.setting, status)
		}
		contains(t, "the log", s.Log(), run.cause)
	}
}
