// Package friends is friend requests, friend lists, and who on them is online.
// The lists are stored; who is online passes from server to server.
//
// All of it runs in the user layer's turns.
package friends

import (
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

// maxFriends bounds a player's friends and own requests together, and apart from
// those the requests that wait for it.
const maxFriends = 200

// friends is the feature on one user layer.
type friends struct {
	shard   *engine.Shard
	records *social.Records
	online  *online
	lists   map[int64]list // of the players here who have any contact
}

type list struct {
	epoch    int64
	contacts []procs.Contact
}

// Register adds the feature.
func Register(shard *engine.Shard, records *social.Records) {
	f := &friends{shard: shard, records: records, lists: map[int64]list{}}
	f.online = newOnline(shard, f.connected, f.announce)
	records.OnRead(f.read)
	feature := user.NewFeature[struct{}](builtin.Registry(shard), nil)
	feature.OnEnter(f.enter)
	feature.OnLeave(f.leave)
	user.Handle(feature, f.add)
	user.Handle(feature, f.accept)
	user.Handle(feature, f.remove)
	user.Handle(feature, f.list)
}

func (f *friends) add(_ *struct{}, t *user.Turn, req *pb.CLGS_FRIEND_ADD_REQ) (*pb.GSCL_FRIEND_ADD_ACK, error) {
	if err := f.records.Pace(t); err != nil {
		return nil, err
	}
	return req.NewAck(), f.change(t, procs.OfferFriendship{PlayerID: t.Player(), NameKey: user.NameKey(req.Name), Most: maxFriends})
}

func (f *friends) accept(_ *struct{}, t *user.Turn, req *pb.CLGS_FRIEND_ACCEPT_REQ) (*pb.GSCL_FRIEND_ACCEPT_ACK, error) {
	return req.NewAck(), f.change(t, procs.OfferFriendship{PlayerID: t.Player(), NameKey: user.NameKey(req.Name), Accepting: true, Most: maxFriends})
}

func (f *friends) remove(_ *struct{}, t *user.Turn, req *pb.CLGS_FRIEND_REMOVE_REQ) (*pb.GSCL_FRIEND_REMOVE_ACK, error) {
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

func (f *friends) list(_ *struct{}, t *user.Turn, _ *pb.CLGS_FRIEND_LIST_REQ) (*pb.GSCL_FRIEND_LIST_ACK, error) {
	f.records.Refresh(t) // the notification of a change may have been lost
	return &pb.GSCL_FRIEND_LIST_ACK{Friends: f.entries(f.records.Of(t).Contacts)}, nil
}

func (f *friends) enter(_ *struct{}, t *user.Turn, _ bool) error {
	if contacts := f.records.Of(t).Contacts; len(contacts) > 0 {
		t.Push(&pb.GSCL_FRIENDS_NOT{Friends: f.entries(contacts), Whole: true})
	}
	return nil
}

func (f *friends) leave(_ *struct{}, t *user.Turn) error {
	if f.lists[t.Player()].epoch == builtin.Turn(t).Login().Epoch {
		delete(f.lists, t.Player())
	}
	return nil
}

// read notes a player's contacts, and pushes those that have changed.
func (f *friends) read(t *user.Turn, before, after *procs.Social) {
	switch epoch := builtin.Turn(t).Login().Epoch; {
	case epoch < f.lists[t.Player()].epoch: // this stay has been replaced
	case len(after.Contacts) == 0:
		delete(f.lists, t.Player())
	default:
		f.lists[t.Player()] = list{epoch, after.Contacts}
	}
	if before == nil {
		return
	}
	if changed := difference(before.Contacts, after.Contacts); len(changed) > 0 {
		t.Push(&pb.GSCL_FRIENDS_NOT{Friends: f.entries(changed)})
	}
}

// difference returns the contacts that are new or changed, and those that have
// gone, with no offer either way.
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
			entry.Friendship, entry.Online = pb.Friendship_FRIENDSHIP_MUTUAL, f.online.has(c.ID)
		case c.Offered:
			entry.Friendship = pb.Friendship_FRIENDSHIP_SENT
		case c.Offers:
			entry.Friendship = pb.Friendship_FRIENDSHIP_RECEIVED
		}
		entries[i] = entry
	}
	return entries
}

// connected returns the players here that somebody may want to know about. A
// request is enough, so that the status is known by the time that it is accepted.
func (f *friends) connected() (players []int64) {
	for player := range f.lists {
		if stay, _ := f.shard.Players.Get(player); stay.Connected {
			players = append(players, player)
		}
	}
	return players
}

// announce tells each player here which of its friends have come or gone.
func (f *friends) announce(t *user.Turn, changed map[int64]bool) {
	for player, list := range f.lists {
		var news []procs.Contact
		for _, c := range list.contacts {
			if c.Offered && c.Offers && changed[c.ID] {
				news = append(news, c)
			}
		}
		if len(news) > 0 {
			user.Notify(t, user.Player(player), &pb.GSCL_FRIENDS_NOT{Friends: f.entries(news)})
		}
	}
}
