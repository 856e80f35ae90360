package loadtest

import (
	"fmt"
	"strings"
	"time"
)

// A DrillReport is how the robots fared in a [Drill].
type DrillReport struct {
	Error   string    `json:"error,omitempty"` // the script's
	Outages []*Outage `json:"outages"`

	// At the end, by the last roster that each robot was sent. The members of a
	// split party disagree about it.
	Parties      int `json:"parties"`
	SplitParties int `json:"split_parties"`
}

// An Outage is what one failure of a node cost. Its times count from the failure.
type Outage struct {
	Name         string  `json:"name"`
	LimitSeconds float64 `json:"limit_seconds"`

	// ChatSeconds is when the last message was due that was refused or missed by a
	// connected robot, or when the last whisper came that was over 500 ms late.
	ChatSeconds float64 `json:"chat_seconds"`
	// Resumed counts the robots that lost their server, and ResumeSeconds is when
	// the last of them had another.
	Resumed       int     `json:"resumed"`
	ResumeSeconds float64 `json:"resume_seconds"`

	// These are by operation, and are not in the report's Errors and Lost.
	Refused map[string]int64 `json:"refused"` // and by code, within the limit
	Missed  map[string]int64 `json:"missed"`  // pushes before an incomplete resume; world chat within the limit
	// Repeated counts the whispers and invitations that came a second time after the loss of a server.
	Repeated map[string]int64 `json:"repeated"`

	ofServer bool
	began    time.Time
}

func (o *Outage) chatFailed(at time.Time) {
	o.ChatSeconds = max(o.ChatSeconds, at.Sub(o.began).Seconds())
}

func (d *DrillReport) failed() (failed []string) {
	if d.Error != "" {
		failed = append(failed, "the drill did not finish: "+d.Error)
	}
	if d.SplitParties > 0 {
		failed = append(failed, fmt.Sprintf("split parties: %d", d.SplitParties))
	}
	for _, o := range d.Outages {
		if took := max(o.ChatSeconds, o.ResumeSeconds); took > o.LimitSeconds {
			failed = append(failed, fmt.Sprintf("%s took %.1f s to get over, more than %v s", o.Name, took, o.LimitSeconds))
		}
	}
	return failed
}

func (d *DrillReport) summary() string {
	var text strings.Builder
	for _, o := range d.Outages {
		fmt.Fprintf(&text, "\n%s: chat was back after %.2f s. %d robots resumed elsewhere, within %.2f s.\n", o.Name, o.ChatSeconds, o.Resumed, o.ResumeSeconds)
		fmt.Fprintf(&text, "  Refused meanwhile, and not counted as errors: %s.\n", listCounts(o.Refused))
		fmt.Fprintf(&text, "  Missed as the protocol allows, and not counted as lost: %s.\n", listCounts(o.Missed))
		fmt.Fprintf(&text, "  Repeated as the protocol allows, and not counted as errors: %s.\n", listCounts(o.Repeated))
	}
	fmt.Fprintf(&text, "%d parties at the end, %d of them split.\n", d.Parties, d.SplitParties)
	return text.String()
}

func countParties(robots []*Robot) (parties, split int) {
	views := make(map[string]string, len(robots))
	for _, r := range robots {
		views[r.Name] = describeRoster(r.roster.Load())
	}
	whole := map[int64]bool{}
	for _, r := range robots {
		roster := r.roster.Load()
		for _, name := range roster.GetMembers() {
			soFar, seen := whole[roster.PartyId]
			whole[roster.PartyId] = (soFar || !seen) && views[name] == views[r.Name]
		}
	}
	for _, agreed := range whole {
		if !agreed {
			split++
		}
	}
	return len(whole), split
}
