package promises

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

func init() {
	steps["latest"] = func(_ *actor, t *user.Turn, words []string, _ string) error {
		user.SaveLatest(t, words[0], note{words})
		return nil
	}
	steps["flood"] = func(_ *actor, t *user.Turn, words []string, _ string) error {
		for range number(words[0]) {
			user.SaveLater(t, note{[]string{"x"}})
		}
		return nil
	}
	steps["look"] = func(_ *actor, t *user.Turn, words []string, rest string) error {
		req := new(askedReq)
		req.Text = rest
		_, err := user.Ask(t, user.Server(words[0]).ReadOnly(), req)
		return err
	}
}

func TestSaveLatestReplacesOnlyTheCallWithItsKey(t *testing.T) {
	s, ann := local(t)
	run(ann, "latest sword 1; latest shield 1; later note; latest sword 2")
	s.Advance(6 * time.Second)
	want(t, "stored", journal(t, s.Database), "shield 1, note, sword 2")
}

func TestTooManyDeferredWritesAreRefusedAndNoneIsLost(t *testing.T) {
	s, ann := local(t)
	want(t, "the answer", run(ann, "flood 9000"), packets.OutcomeUnknown)
	want(t, "writes, before user.write_behind has passed", s.Int(t, `SELECT count(*) FROM game.journal`), 8192)
}

func TestARequestToAReadOnlyAddressCannotWrite(t *testing.T) {
	s, ann := local(t)
	want(t, "a read", run(ann, "look server-1: burn 1"), "")
	want(t, "a write", run(ann, "look server-1: write x"), packets.Internal)
	want(t, "a write one hop further", run(ann, "look server-1: ask server-1: write x"), packets.Internal)
	want(t, "stored", journal(t, s.Database), "")
}
