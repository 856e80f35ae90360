package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// writeBehind holds a player's latest unsaved call of each routine.
type writeBehind struct {
	saves []*save
	sent  int64  // numbers the calls made
	timer *timer // set from the first SaveLater until its turn has run
}

type save struct {
	routine   string
	statement queue.Statement
	scan      func(queue.Rows) error
}

// SaveLater is for state that changes too often to commit each time, such as a
// position. It never waits. The call is made within the user.write_behind
// setting, and before the player leaves; a later one of the same routine replaces
// it. A crash loses what has not been saved, so never use it for things of value.
func SaveLater[R any](t *Turn, stub queue.Stub[R]) {
	p := t.mustPlayer()
	routine, _ := stub.Routine()
	p.behind.saves = slices.DeleteFunc(p.behind.saves, func(s *save) bool { return s.routine == routine })
	p.behind.saves = append(p.behind.saves, &save{routine, stub, func(rows queue.Rows) error {
		_, err := stub.Scan(rows)
		return err
	}})
	t.layer.scheduleSave(p)
}

func (l *Layer) scheduleSave(p *player) {
	if p.behind.timer != nil || len(p.behind.saves) == 0 || p.phase > playing {
		return
	}
	p.behind.timer = l.after(l.cfg.WriteBehind, func() {
		if p.phase > playing {
			return
		}
		l.postFirst(&p.mailbox, job{seq: noSeq, handler: chore("write-behind", nil, func(t *Turn) error {
			p.behind.timer = nil
			defer l.scheduleSave(p)
			return t.saveBehind()
		})})
	})
}

// saveBehind makes the calls that SaveLater has put off. Those that may yet
// succeed are kept.
func (t *Turn) saveBehind() error {
	p := t.player
	for _, s := range slices.Clone(p.behind.saves) {
		// Never a key that was used before: the call may be a newer one by now.
		p.behind.sent++
		key := queue.WriteKey{Player: p.Player, Epoch: p.Epoch, Login: p.Epoch, Seq: noSeq, Index: firstSaveIndex + p.behind.sent}
		err := t.send(&queue.Call{Statement: s.statement, Scan: s.scan, Key: key}, s.routine)
		if transient(err) {
			return err
		}
		p.behind.saves = slices.DeleteFunc(p.behind.saves, func(other *save) bool { return other == s })
		if err != nil && packets.CodeOf(err) != packets.Replaced {
			t.Log().Error().Err(err).Str("routine", s.routine).Msg("write-behind state was not saved")
			t.layer.saveFailed(p)
		}
	}
	return nil
}

// firstSaveIndex keeps write-behind keys apart from the player's other writes.
const firstSaveIndex = 1 << 40
