package accounts

import (
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/parties"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

const (
	shapePause     = 5 * time.Second
	holdPrunePause = 10 * time.Minute
	namesPerCall   = 1000
)

func (a *Accounts) rename(t *user.Turn, req *pb.CLGS_RENAME_REQ) (*pb.GSCL_RENAME_ACK, error) {
	name, err := names.Clean(req.Name)
	if err != nil {
		return nil, err
	}
	if err := a.renames.Take(t, 1); err != nil {
		return nil, err
	}
	a.sessions.Of(t).renamed = true
	shownIn, err := user.Await(t, procs.RenamePlayer{
		PlayerID: t.Player(), Name: name, NameKey: names.Key(name), NameShape: names.Shape(name), KeyShape: names.KeyShape(name),
		HoldSeconds: a.cfg.NameHold.Seconds(),
	})
	if err != nil {
		return nil, explainUnshaped(err)
	}
	builtin.Turn(t).Rename(name)
	parties.SendRosters(t, shownIn.Rosters...)
	social.Nudge(t, shownIn.ContactIDs...)
	return &pb.GSCL_RENAME_ACK{Name: name}, nil
}

// load reads the name again if a rename's result was out of date or unknown. At login there is nothing
// to read, and it only makes the session state, which the login fills in once the player has entered.
func (a *Accounts) load(t *user.Turn) (*Accounts, error) {
	if !a.sessions.Of(t).renamed {
		return a, nil
	}
	account, err := user.Await(t, procs.OwnAccount{PlayerID: t.Player()})
	if err != nil || account.Name == t.Name() {
		return a, err
	}
	contacts, err := user.Await(t, procs.ContactIDs{PlayerID: t.Player()})
	if err != nil {
		return nil, err
	}
	builtin.Turn(t).Rename(account.Name)
	social.Nudge(t, contacts...)
	return a, nil
}

// tendNames gives shapes to the names that an earlier version or an import has stored
// without them, and deletes the holds that have expired.
func tendNames(r *user.Registry) {
	shapeAll := func(t *user.Turn) (err error) {
		for more := true; more; {
			more, err = shapeNames(t)
		}
		return err
	}
	r.OnLinked(shapeAll)
	r.Every(shapePause, shapeAll)
	r.Every(holdPrunePause, func(t *user.Turn) error { return builtin.Prune(t, procs.PruneHeldNames{Most: namesPerCall}) })
}

// shapeNames stores the shapes of some names that have none, and reports whether more may be left.
func shapeNames(t *user.Turn) (more bool, err error) {
	rows, err := user.Await(t, procs.UnshapedNames{Most: namesPerCall})
	if len(rows) == 0 {
		return false, err
	}
	var store procs.StoreShapes
	for _, row := range rows {
		store.PlayerIDs = append(store.PlayerIDs, row.PlayerID)
		store.NameShapes = append(store.NameShapes, names.Shape(row.Name))
		store.KeyShapes = append(store.KeyShapes, names.KeyShape(row.Name))
	}
	stored, err := user.Await(t, store)
	return len(rows) == namesPerCall && stored > 0, err
}

// explainUnshaped rewords the error for a name that cannot be checked yet, because some stored names have no shapes.
func explainUnshaped(err error) error {
	if errors.Is(err, procs.ErrNamesUnshaped) {
		return packets.Errorf(packets.Unavailable, "the stored names are being indexed, and no new one can be taken meanwhile; try again shortly")
	}
	return err
}
