package rover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const auditPause = 100 * time.Millisecond

// An Outlook is where a robot has walked to, and what it sees from there.
type Outlook struct {
	Player   int64
	Place    string // a zone or a room
	At       Point
	Sight    float64 // every avatar that is nearer must be in view
	Farthest float64 // unless it is 0, no avatar that is farther may be in view
	Entities []world.Entity
	Crowded  bool  // the view is at its limit, so it may lack avatars that are in sight
	Err      error // why the robot has no view, if it has none
}

// OutlookOf returns a player's outlook on the place that a view shows.
func OutlookOf(view *world.View, player int64, place string) Outlook {
	x, y := view.Position()
	o := Outlook{Player: player, Place: place, At: Point{x, y}, Sight: view.Zone().Sight, Entities: view.Entities()}
	o.Crowded = view.Zone().ViewLimit != 0 && len(o.Entities) >= int(view.Zone().ViewLimit)
	return o
}

// AuditViews checks that robots who stand still see one another where they are. It looks again
// and again, until each view has been right once or ctx ends. It returns each robot's last error.
func AuditViews[R any](ctx context.Context, robots []R, look func(R) Outlook) []error {
	errs := slices.Repeat([]error{errors.New("it has not been checked")}, len(robots))
	for more := true; more; {
		inTime := wait.Pause(ctx, auditPause)
		outlooks, truth := make([]Outlook, len(robots)), make(map[int64]Outlook, len(robots))
		for i, r := range robots {
			outlooks[i] = look(r)
			truth[outlooks[i].Player] = outlooks[i]
		}
		for i, o := range outlooks {
			if errs[i] != nil {
				errs[i] = cmp.Or(o.Err, o.check(truth))
			}
		}
		more = inTime && cmp.Or(errs...) != nil
	}
	return errs
}

// check holds one robot's view against where all the robots are. It passes over other players.
func (o Outlook) check(truth map[int64]Outlook) error {
	shown := map[int64]bool{}
	for _, e := range o.Entities {
		other, robot := truth[e.Owner]
		switch at := (Point{e.X, e.Y}); {
		case e.Class != "avatar" || !robot:
			continue
		case shown[e.Owner]:
			return fmt.Errorf("player %d has two avatars in %s", e.Owner, o.Place)
		case other.Place != o.Place:
			return fmt.Errorf("player %d is in %s, and has an avatar in %s", e.Owner, other.Place, o.Place)
		case other.At != at:
			return fmt.Errorf("player %d is at %v, and is shown at %v", e.Owner, other.At, at)
		case o.Farthest > 0 && o.At.Distance(at) > o.Farthest:
			return fmt.Errorf("player %d is out of sight at %v, and is in the view from %v", e.Owner, at, o.At)
		}
		shown[e.Owner] = true
	}
	for player, other := range truth {
		if !shown[player] && (!o.Crowded || player == o.Player) && other.Place == o.Place && other.At.Distance(o.At) < o.Sight {
			return fmt.Errorf("player %d has no avatar in %s", player, o.Place)
		}
	}
	return nil
}
