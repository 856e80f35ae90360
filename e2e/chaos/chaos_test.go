//go:build !race

// Package chaos_test runs `lamina chaos` as a user does, on the reference game and on
// copies of it that lack a safeguard. Several clusters at once are too slow under -race.
package chaos_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/examples/guild"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/loadtest"
)

// gameVariable tells the test binary to be the lamina command, with the sabotage that it names.
const gameVariable = "CHAOSTEST_GAME"

// sabotages are migrations.
var sabotages = map[string]string{
	"sound":  "",
	"guilds": "",
	// Neither a write nor the renewal of its lease tells a server that its actors have new owners.
	"guilds with no fence": `DO $$ BEGIN
		EXECUTE replace(pg_get_functiondef('lamina._guard_claims'::regproc), 'k.claim <> 0 AND c.floor IS DISTINCT FROM known_floor', 'false');
		EXECUTE replace(pg_get_functiondef('lamina.renew_lease'::regproc), 'until WHERE id = p_id AND NOT revoked', 'until, revoked = false WHERE id = p_id');
	END $$;`,
	"no epoch": `DO $$ BEGIN
		EXECUTE replace(pg_get_functiondef('lamina.guard_writes'::regproc), 'k.player > 0 AND l.epoch IS DISTINCT FROM k.epoch', 'false');
	END $$;`,
	"no receipts": `DO $$ BEGIN
		EXECUTE replace(pg_get_functiondef('lamina.store_receipts'::regproc), 'unnest(lengths))) w;', 'unnest(lengths))) w WHERE false;');
	END $$;`,
	// A receipt belongs to whichever request has its seq.
	"no digest": `CREATE OR REPLACE FUNCTION lamina.receipt_seqs(player_id bigint, login bigint) RETURNS bigint[]
		LANGUAGE sql STABLE AS 'SELECT ARRAY[]::bigint[]';
	DO $$ BEGIN
		EXECUTE replace(pg_get_functiondef('lamina.guard_writes'::regproc), 'r.request <> ', 'false AND r.request <> ');
	END $$;`,
	// A receipt is trusted at once, and probes notice neither that the standby is away nor the loss.
	"no standby": `CREATE OR REPLACE FUNCTION lamina.await_replication() RETURNS void LANGUAGE sql AS '';
	DO $$ BEGIN
		EXECUTE replace(pg_get_functiondef('lamina.witness'::regproc), 'admitted := ', 'SET LOCAL synchronous_commit = local; admitted := ');
		EXECUTE replace(pg_get_functiondef('lamina.witness'::regproc), 'boolean := returning_witness', 'boolean := false');
	END $$;`,
}

func TestMain(m *testing.M) {
	name := os.Getenv(gameVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	g, scenarios := game.New(), []loadtest.Scenario{robots.Lockstep(2), robots.Chaos()}
	if strings.HasPrefix(name, "guilds") {
		guilds, _ := strconv.Atoi(os.Getenv("CHAOSTEST_GUILDS"))
		g, scenarios = guild.New(), []loadtest.Scenario{guild.Chaos(cmp.Or(guilds, 100))}
	}
	if sql := sabotages[name]; sql != "" {
		g.Migrations = clustertest.WithMigration(g.Migrations, sql)
	}
	cli.Main(g, scenarios...)
}

// run returns the command's output and exit status, and what it left in the temporary folder.
func run(t *testing.T, name string, args ...string) (output string, status int, left []string) {
	temp, err := os.MkdirTemp("", "chaos")
	if err = cmp.Or(err, os.Chmod(temp, 0o711)); err != nil { // PostgreSQL may run as another user.
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	cmd := exec.Command(os.Args[0], append([]string{"chaos"}, args...)...)
	cmd.Env = append(os.Environ(), gameVariable+"="+name, "TMPDIR="+temp, "GORACE=atexit_sleep_ms=0")
	text, _ := cmd.CombinedOutput() // The status tells.
	left, _ = filepath.Glob(filepath.Join(temp, "*", "*"))
	return string(text), cmd.ProcessState.ExitCode(), left
}

func TestChaosPassesASoundGameAndFindsEachSabotage(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("freezing a server needs Unix signals")
	}
	// They mostly wait, so they run together even where -parallel is lower.
	var runs sync.WaitGroup
	defer runs.Wait()
	for name, c := range map[string]struct{ duration, want string }{
		"sound":       {"7s", "seed 3 passed"},
		"no epoch":    {"3s", "FAILED: a stale owner wrote"},
		"no digest":   {"1s", "FAILED: a reused number was accepted"},
		"no receipts": {"5s", "FAILED: a write was repeated"},
	} {
		runs.Go(func() {
			t.Run(name, func(t *testing.T) {
				flags := []string{"--seed=3", "--robots=20", "--duration=" + c.duration}
				output, status, left := run(t, name, flags...)
				// A sabotage shows only if a write meets a fault, which a seed does not fix.
				for tries := 1; name != "sound" && !strings.Contains(output, c.want) && tries < 3; tries++ {
					output, status, left = run(t, name, flags...)
				}
				kept := strings.Join(left, " ")
				switch {
				case !strings.Contains(output, c.want):
					t.Errorf("the output lacks %q:\n%s", c.want, output)
				case name == "sound" && (status != 0 || kept != ""):
					t.Errorf("it ended with status %d, and left %q", status, kept)
				case name != "sound" && (status != 1 || !strings.Contains(output, "--seed 3") || !strings.Contains(kept, "server-1.log")):
					t.Errorf("it ended with status %d, left %q, and said:\n%s", status, kept, output)
				}
			})
		})
	}
}

func TestChaosWithAReplicaFindsAWriteThatTheStandbyLacks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("killing PostgreSQL needs Linux")
	}
	flags := []string{"--replica", "--seed=3", "--robots=20", "--duration=3s"}
	var runs sync.WaitGroup
	defer runs.Wait()
	for name, want := range map[string]string{"sound": "seed 3 passed", "no standby": "FAILED: a write was lost"} {
		runs.Go(func() {
			output, _, _ := run(t, name, flags...)
			for tries := 1; name != "sound" && !strings.Contains(output, want) && tries < 3; tries++ {
				output, _, _ = run(t, name, flags...)
			}
			if !strings.Contains(output, want) || !strings.Contains(output, "fail over") {
				t.Errorf("the output of %q lacks %q:\n%s", name, want, output)
			}
		})
	}
}

func TestChaosWithGuildsFindsAnActorWithTwoOwners(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("freezing a server needs Unix signals")
	}
	flags := []string{"--servers=3", "--seed=3", "--robots=20", "--duration=5s"}
	var runs sync.WaitGroup
	defer runs.Wait()
	for name, want := range map[string]*regexp.Regexp{
		"guilds":               regexp.MustCompile("seed 3 passed"),
		"guilds with no fence": regexp.MustCompile("two owners|banks do not balance|gold in memory"),
	} {
		runs.Go(func() {
			output, _, _ := run(t, name, flags...)
			// It shows only if both owners of a guild get deposits, which about one run in four misses.
			for tries := 1; name != "guilds" && !want.MatchString(output) && tries < 7; tries++ {
				output, _, _ = run(t, name, flags...)
			}
			if !want.MatchString(output) {
				t.Errorf("the output of %q lacks %q:\n%s", name, want, output)
			}
		})
	}
}

func TestBadInputStartsNothing(t *testing.T) {
	for flag, want := range map[string]string{
		"--duration=0s":      "the duration must be between",
		"--robots=0":         "the number of robots",
		"--scenario=raid":    `unknown scenario "raid"`,
		"--scenario=storm":   "cannot be played under chaos",
		"--set=user.shard=2": "user.shards",
	} {
		if output, status, left := run(t, "sound", flag); status != 1 || !strings.Contains(output, want) || left != nil {
			t.Errorf("%s gave status %d and %q, and left %v; want %q", flag, status, output, left, want)
		}
	}
}
