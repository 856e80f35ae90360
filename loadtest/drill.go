package loadtest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// lateChat is the delay past which a whisper shows that chat is not yet back.
	lateChat = 500 * time.Millisecond
	// underWay is how long before an outage something may be due and still meet it.
	underWay = time.Second
)

// A Drill plays [Standard] while a script does things to the cluster. Every check
// holds throughout, but for what the protocol lets an [Outage] cost. It serves one run.
type Drill struct {
	noTrial
	name   string
	script func(context.Context, *Drill) error
	run    *run
	err    error

	mu      sync.Mutex
	outages []*Outage
	away    map[*Robot]absence // the robots that were told that they had missed pushes
	had     map[delivery]bool  // the whispers and invitations that have come
}

// A delivery is one push that a robot has had.
type delivery struct {
	to                 *Robot
	operation, content string
}

// An absence is the time in which a robot has missed pushes. It ends with a resume that was not complete.
type absence struct {
	outage *Outage
	until  time.Time
}

// NewDrill returns a drill whose script starts with play, on a goroutine of its
// own. Play ends when it returns, and it must return before the duration is over.
func NewDrill(name string, script func(context.Context, *Drill) error) *Drill {
	return &Drill{name: name, script: script, away: map[*Robot]absence{}, had: map[delivery]bool{}}
}

// Scenario returns what to run.
func (d *Drill) Scenario() Scenario {
	s := Standard()
	s.Name = d.name
	s.newTrial = func(r *run) (trial, error) {
		d.run = r
		return d, nil
	}
	return s
}

// Outage says that the script is about to break a game server, or else a
// center, and that the cluster has the given time to get over it.
func (d *Drill) Outage(name string, ofServer bool, limit time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outages = append(d.outages, &Outage{
		Name: name, LimitSeconds: limit.Seconds(), Refused: map[string]int64{}, Missed: map[string]int64{}, Repeated: map[string]int64{},
		ofServer: ofServer, began: time.Now(),
	})
}

func (d *Drill) equip(r *Robot, options client.Options) client.Options {
	r.drill = d
	options.OnResume = func(complete bool) {
		d.mu.Lock()
		defer d.mu.Unlock()
		now := time.Now()
		switch o := d.latest(now); {
		case complete:
		case o == nil:
			r.tally.fail("connection", codeIncomplete, r.Name+" was told that it had missed pushes")
		default:
			if d.away[r].outage != o {
				o.Resumed++
			}
			d.away[r], o.ResumeSeconds = absence{o, now}, now.Sub(o.began).Seconds()
		}
	}
	return options
}

// latest returns the last outage that something due at this time may have met.
func (d *Drill) latest(due time.Time) *Outage {
	for _, o := range slices.Backward(d.outages) {
		if !due.Before(o.began.Add(-underWay)) {
			return o
		}
	}
	return nil
}

// forgives reports whether an outage accounts for a refusal, and counts it if so.
func (d *Drill) forgives(operation string, due time.Time, err error) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.latest(due)
	if o == nil || due.Sub(o.began).Seconds() > o.LimitSeconds {
		return false
	}
	// Only a player who is online can be invited, and a dead server's are not.
	code := packets.CodeOf(err)
	offline := o.ofServer && operation == "party_invite" && code == packets.NotFound
	// A node that dies cannot say what became of the requests that were passed on to it.
	passedOn := code == packets.OutcomeUnknown && (operation == "whisper" || strings.HasPrefix(operation, "party_"))
	if code != packets.Unavailable && !offline && !passedOn {
		return false
	}
	o.Refused[operation+" "+code]++
	if operation == "whisper" || operation == "world" {
		o.chatFailed(due)
	}
	return true
}

// forgivesRepeat reports whether the loss of a server accounts for a push that has come before, and counts it if so.
func (d *Drill) forgivesRepeat(push delivery) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.latest(time.Now())
	if !d.had[push] || o == nil || !o.ofServer || time.Since(o.began).Seconds() > o.LimitSeconds {
		return false
	}
	o.Repeated[push.operation]++
	return true
}

// note remembers a push that may come again, and how long chat stayed slow. due is zero
// if the push was only possible, and then falls in no outage.
func (d *Drill) note(push delivery, due time.Time) {
	if d == nil || push.operation != whisperPush && push.operation != invitePush {
		return
	}
	late := push.operation == whisperPush && time.Since(due) >= lateChat
	d.mu.Lock()
	defer d.mu.Unlock()
	d.had[push] = true
	if o := d.latest(due); o != nil && late {
		o.chatFailed(time.Now())
	}
}

func (d *Drill) begin(ctx context.Context, _ time.Time, turn turnFunc) turnFunc {
	d.run.background.Go(func() {
		d.err = d.script(ctx, d)
		d.run.over.Store(true)
	})
	return turn
}

// excuses accepts the loss of a push that was due before its robot was told that it had missed
// some. Within an outage's limit it also accepts the loss of world chat, which is never sent again.
func (d *Drill) excuses(push missedPush) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch o, away := d.latest(push.due), d.away[push.robot]; {
	case o == nil:
	case away.outage == o && !push.due.After(away.until):
		return true
	case push.operation == worldPush && push.due.Sub(o.began).Seconds() <= o.LimitSeconds:
		o.chatFailed(push.due)
		return true
	}
	return false
}

func (d *Drill) fill(report *Report, excused []missedPush) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, push := range excused {
		d.latest(push.due).Missed[push.operation]++
	}
	report.Drill = &DrillReport{Outages: d.outages}
	if d.err != nil {
		report.Drill.Error = d.err.Error()
	}
	report.Drill.Parties, report.Drill.SplitParties = countParties(d.run.robots)
}
