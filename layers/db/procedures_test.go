package db_test

import (
	"errors"
	"testing"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

func TestAWriteWhoseResultIsNullStoresNothing(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	// By the last round, the routine's calls share savepoints.
	for seq, players := range []int64{1, 3, 200, 200, 200, 200, 200} {
		var calls []*call
		for player := int64(1); player <= players; player++ {
			null := player == (players+1)/2 && (seq < 2 || seq == 6)
			// The Scan of any generated stub whose result is an int64.
			calls = append(calls, scanning(newCall(key(player, int64(seq)), "earn_or_null", player, null), func(rows queue.Rows) error {
				_, err := procs.BeginLogin{}.Scan(rows)
				return err
			}))
		}
		r.send(calls...)
		for _, c := range calls {
			if c.wait().Err != nil && !errors.Is(c.Err, procs.ErrNull) {
				t.Errorf("got %v", c.Err)
			}
		}
	}
	d.want("SELECT sum(gold - 1000) FROM purses", 1004-3)
}

func TestAStableFunctionCannotWrite(t *testing.T) {
	d := newDatabase(t)
	odd := newCall(noKey, "sly_gold", 1)
	r := among(d, odd)
	odd.wantFailure("public.sly_gold is declared STABLE or IMMUTABLE, but it writes")
	reads := []*call{newCall(noKey, "gold", 1), newCall(noKey, "sly_gold", 1), newCall(noKey, "gold", 1)}
	r.send(reads...)
	reads[0].want(1000)
	reads[1].wantFailure("but it writes")
	reads[2].want(1000)
}

func TestACallCannotChangeItsNeighboursSession(t *testing.T) {
	d := newDatabase(t)
	d.exec(`
		CREATE FUNCTION meddle() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
			SET LOCAL game.mood = 'local';
			PERFORM set_config('game.humour', 'session', false), pg_advisory_lock(5, 5);
			CREATE TEMP TABLE scratch (n int);
			SET synchronous_commit = off;
			SET ROLE pg_monitor;
		END $$;
		CREATE FUNCTION meddler() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN PERFORM meddle(); RETURN 1; END $$;
		CREATE FUNCTION traces() RETURNS bigint LANGUAGE sql AS $$
			SELECT length(concat(current_setting('game.mood', true), current_setting('game.humour', true), to_regclass('scratch')))
			     + (current_user <> session_user)::int + 1 - commits_are_durable()
		$$`)
	r := d.start()
	var calls []*call
	for player := int64(1); player <= 200; player++ {
		calls = append(calls, newCall(key(player, 1), []string{"traces", "traces", "traces", "meddler"}[player%4]))
	}
	r.send(calls...)
	for _, c := range calls {
		c.want(c.Key.Player % 4 / 3)
	}
	d.want("SELECT pg_try_advisory_lock(5, 5)::int", 1)
}

func TestAOneKeyLockIsTheGamesOwn(t *testing.T) {
	d := newDatabase(t)
	d.hold("SELECT pg_advisory_xact_lock(1)")
	d.start().do(earn(1, 1, 5)).want(1005)
}

func TestAnEpochCannotBeRaisedPastAWrite(t *testing.T) {
	d := newDatabase(t)
	d.exec(`CREATE FUNCTION raise_epoch() RETURNS bigint LANGUAGE sql AS
		'UPDATE lamina.logins SET epoch = 2 WHERE player_id = 1; SELECT gold(1)'`)
	r := d.start()
	open := d.closeGate()
	write, raise := newCall(key(1, 1), "earn_at_gate", 1), newCall(noKey, "raise_epoch")
	r.send(write)
	d.waitForBlocked(1)
	r.send(raise)
	d.waitForBlocked(2)
	open()
	raise.want(1001)
	r.do(earn(1, 2, 1)).wantCode(packets.Replaced)
}
