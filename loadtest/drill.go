package loadtest

import (
	"context"
	"slices"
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
	name   string
	script func(context.Context, *Drill) error
	run    *run
	robots []*Robot
	done   chan struct{} // closed when the script has returned
	err    error
	cancel context.CancelFunc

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

// An absence ends with a resume that was not complete.
type absence struct {
	outage *Outage
	until  time.Time
}

// NewDrill returns a drill whose script starts with play, on a goroutine of its
// own. Play ends when it returns, and it must return before the duration is over.
func NewDrill(name string, script func(context.Context, *Drill) error) *Drill {
	return &Drill{name: name, script: script, done: make(chan struct{}), away: map[*Robot]absence{}, had: map[delivery]bool{}}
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

// HP returns each robot's last acknowledged HP, by name, once the run is over.
func (d *Drill) HP() map[string]int32 {
	hp := make(map[string]int32, len(d.robots))
	for _, r := range d.robots {
		hp[r.Name] = r.hp.Load()
	}
	return hp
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
	// A member that dies cannot report what happened to the requests that were passed on to it.
	passedOn := code == packets.OutcomeUnknown && operation != "update_hp"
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

// note remembers a push that may come again.
func (d *Drill) note(push delivery) {
	if d != nil && (push.operation == whisperPush || push.operation == invitePush) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.had[push] = true
	}
}

// arrived notes how long chat stayed slow.
func (d *Drill) arrived(operation string, due time.Time) {
	if d == nil || operation != whisperPush || time.Since(due) < lateChat {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if o := d.latest(due); o != nil {
		o.chatFailed(time.Now())
	}
}

func (d *Drill) begin(ctx context.Context, _ time.Time, robots []*Robot, turn turnFunc) turnFunc {
	d.robots = robots
	ctx, d.cancel = context.WithCancel(ctx)
	go func() {
		defer close(d.done)
		d.err = d.script(ctx, d)
		d.run.over.Store(true)
	}()
	return turn
}

func (d *Drill) end() {
	d.cancel()
	<-d.done
}

// missed calls f for each push that has not come, and that an outage accounts for.
func (d *Drill) missed(f func(*Outage, *Robot, expectation)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range d.robots {
		for _, e := range r.open() {
			o, away := d.latest(e.due), d.away[r]
			switch {
			case o == nil:
			case away.outage == o && !e.due.After(away.until):
				f(o, r, e)
			case e.operation == worldPush && e.due.Sub(o.began).Seconds() <= o.LimitSeconds: // it is sent at best effort
				o.chatFailed(e.due)
				f(o, r, e)
			}
		}
	}
}

func (d *Drill) excused() (n int64) {
	d.missed(func(*Outage, *Robot, expectation) { n++ })
	return n
}

func (d *Drill) fill(report *Report) {
	d.missed(func(o *Outage, r *Robot, e expectation) {
		r.Excuse(e.operation, e.content)
		o.Missed[e.operation]++
	})
	report.Drill = &DrillReport{Outages: d.outages}
	if d.err != nil {
		report.Drill.Error = d.err.Error()
	}
	report.Drill.Parties, report.Drill.SplitParties = countParties(d.robots)
}
