// Package friends is friend requests, friend lists, and who on them is online.
// The lists are stored; who is online passes from server to server, with no center.
//
// Each shard has its own copy of the feature, which only that shard's loop touches.
package friends

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

// maxFriends is the limit on a player's friends and its own requests together. The
// requests that wait for it have a separate limit of the same size.
const maxFriends = 200

// friends is the feature on one shard.
type friends struct {
	shard     *engine.Shard
	records   *social.Records
	connected *presence.Tracker
	missing   map[int64]time.Time // since when each player in its grace has had no connection
	changed   map[int64]bool      // the players who have come or gone since the last announcement
}

// Register adds the feature.
func Register(shard *engine.Shard, records *social.Records) {
	r := builtin.Registry(shard)
	f := &friends{shard: shard, records: records, connected: presence.Track(r, reportLife), missing: map[int64]time.Time{}, changed: map[int64]bool{}}
	f.connected.OnChange = f.presenceChanged
	records.OnRead(f.pushChanges)
	user.NewFeature[struct{}](r, nil).OnEnter(f.enter)
	user.HandleFunc(r, f.add)
	user.HandleFunc(r, f.accept)
	user.HandleFunc(r, f.remove)
	user.HandleFunc(r, f.list)
	r.Every(announcePause, f.announce)
}

func (f *friends) add(t *user.Turn, req *pb.CLGS_FRIEND_ADD_REQ) (*pb.GSCL_FRIEND_ADD_ACK, error) {
	if err := f.records.Pace(t); err != nil {
		return nil, err
	}
	return req.NewAck(), f.change(t, procs.OfferFriendship{PlayerID: t.Player(), NameKey: user.NameKey(req.Name), Most: maxFriends})
}

func (f *friends) accept(t *user.Turn, req *pb.CLGS_FRIEND_ACCEPT_REQ) (*pb.GSCL_FRIEND_ACCEPT_ACK, error) {
	return req.NewAck(), f.change(t, procs.OfferFriendship{PlayerID: t.Player(), NameKey: user.NameKey(req.Name), Accepting: true, Most: maxFriends})
}

func (f *friends) remove(t *user.Turn, req *pb.CLGS_FRIEND_REMOVE_REQ) (*pb.GSCL_FRIEND_REMOVE_ACK, error) {
	return req.NewAck(), f.change(t, procs.EndFriendship{PlayerID: t.Player(), NameKey: user.NameKey(req.Name)})
}

// change makes a write, and has both players read their lists again. The write returns
// the other player, or 0 if nothing has changed for it.
func (f *friends) change(t *user.Turn, write queue.Stub[int64]) error {
	other, err := social.Change(t, f.records, write)
	if other != 0 {
		social.Nudge(t, other)
	}
	return err
}

func (f *friends) list(t *user.Turn, _ *pb.CLGS_FRIEND_LIST_REQ) (*pb.GSCL_FRIEND_LIST_ACK, error) {
	f.records.Refresh(t) // the notification of a change may have been lost
	return &pb.GSCL_FRIEND_LIST_ACK{Friends: f.entries(f.records.Of(t).Contacts)}, nil
}

func (f *friends) enter(_ *struct{}, t *user.Turn, _ bool) error {
	if contacts := f.records.Of(t).Contacts; len(contacts) > 0 {
		t.Push(&pb.GSCL_FRIENDS_NOT{Friends: f.entries(contacts), Whole: true})
	}
	return nil
}

// pushChanges pushes the contacts that a read of the player's record has found changed.
func (f *friends) pushChanges(t *user.Turn, before, after *procs.Social) {
	if before == nil {
		return
	}
	if changed := difference(before.Contacts, after.Contacts); len(changed) > 0 {
		t.Push(&pb.GSCL_FRIENDS_NOT{Friends: f.entries(changed)})
	}
}

// difference returns the contacts that are new or changed, and those that have
// gone. One that has gone is returned with no offer in either direction.
func difference(before, after []procs.Contact) (changed []procs.Contact) {
	old := map[int64]procs.Contact{}
	for _, c := range before {
		old[c.ID] = c
	}
	for _, c := range after {
		if old[c.ID] != c {
			changed = append(changed, c)
		}
		delete(old, c.ID)
	}
	for _, c := range old {
		changed = append(changed, procs.Contact{ID: c.ID, Name: c.Name})
	}
	return changed
}

func (f *friends) entries(contacts []procs.Contact) []*pb.Friend {
	entries := make([]*pb.Friend, len(contacts))
	for i, c := range contacts {
		entry := &pb.Friend{PlayerId: c.ID, Name: c.Name}
		switch {
		case c.Offered && c.Offers:
			entry.Friendship, entry.Online = pb.Friendship_FRIENDSHIP_MUTUAL, f.showsOnline(c.ID)
		case c.Offered:
			entry.Friendship = pb.Friendship_FRIENDSHIP_SENT
		case c.Offers:
			entry.Friendship = pb.Friendship_FRIENDSHIP_RECEIVED
		}
		entries[i] = entry
	}
	return entries
}
