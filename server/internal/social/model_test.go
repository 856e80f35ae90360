package social_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// The model is the rules of accounts, friends, blocks and parties, as the manual gives them.
// Each operation returns the code that the server must refuse it with, or "".

const partySize = 3

// spellings are the names in use. Those of one group look alike, and only Robin and ROBIN are the same name.
var spellings = map[string]string{
	"Robin": "robin", "ROBIN": "robin", "R\u03bfbin": "robin", "Bill": "bill", "BiII": "bill",
	"Ann": "ann", "Cat": "cat", "Dan": "dan", "Eve": "eve",
}

type person struct {
	name   string
	held   map[string]bool // groups of spellings
	online bool
	asks   map[*person]bool
	blocks map[*person]bool
	party  *party
}

type party struct {
	id      int64 // the server's, once a roster has shown it
	leader  *person
	members []*person
	invited map[*person]*person // by whom
}

type model struct {
	people  []*person
	parties []*party // also those that have ended
}

func (m *model) named(name string) *person {
	for _, p := range m.people {
		if strings.EqualFold(p.name, name) {
			return p
		}
	}
	return nil
}

func (m *model) takenFor(who *person, name string) bool {
	group := spellings[name]
	return slices.ContainsFunc(m.people, func(p *person) bool { return p != who && (spellings[p.name] == group || p.held[group]) })
}

func (m *model) signUp(name string) string {
	switch {
	case m.named(name) != nil:
		return packets.BadCredentials
	case m.takenFor(nil, name):
		return "NAME_TAKEN"
	}
	m.people = append(m.people, &person{name: name, online: true, held: map[string]bool{}, asks: map[*person]bool{}, blocks: map[*person]bool{}})
	return ""
}

func (m *model) rename(p *person, name string) string {
	if m.takenFor(p, name) {
		return "NAME_TAKEN"
	}
	p.held[spellings[p.name]], p.name = true, name
	return ""
}

// toOther applies a rule to the player with a name, who must exist and be another than p.
func (m *model) toOther(p *person, name string, rule func(other *person) string) string {
	switch other := m.named(name); other {
	case nil:
		return packets.NotFound
	case p:
		return packets.BadRequest
	default:
		return rule(other)
	}
}

func (m *model) befriend(p *person, name string, accepting bool) string {
	return m.toOther(p, name, func(other *person) string {
		switch {
		case p.blocks[other]:
			return "FORBIDDEN"
		case accepting && !other.asks[p]:
			return packets.NotFound
		}
		p.asks[other] = true
		return ""
	})
}

func (m *model) unfriend(p *person, name string) string {
	return m.toOther(p, name, func(other *person) string {
		p.asks[other], other.asks[p] = false, false
		return ""
	})
}

func (m *model) block(p *person, name string) string {
	return m.toOther(p, name, func(other *person) string {
		p.blocks[other], p.asks[other], other.asks[p] = true, false, false
		for _, party := range m.parties {
			maps.DeleteFunc(party.invited, func(to, by *person) bool { return to == p && by == other || to == other && by == p })
		}
		return ""
	})
}

func (m *model) unblock(p *person, name string) string {
	return m.toOther(p, name, func(other *person) string {
		p.blocks[other] = false
		return ""
	})
}

func (p *person) hasCompany() bool { return p.party != nil && len(p.party.members) > 1 }

func (m *model) invite(p *person, name string) string {
	return m.toOther(p, name, func(other *person) string {
		switch {
		case !other.online:
			return packets.NotFound
		case other.hasCompany():
			return "ALREADY_IN_PARTY"
		case p.party == nil:
			p.party = &party{leader: p, members: []*person{p}, invited: map[*person]*person{}}
			m.parties = append(m.parties, p.party)
		case len(p.party.members) >= partySize:
			return "PARTY_FULL"
		}
		if !other.blocks[p] && (p.party.invited[other] == nil || p.party.leader == p) {
			p.party.invited[other] = p
		}
		return ""
	})
}

func (m *model) withdraw(p *person, name string) string {
	return m.toOther(p, name, func(other *person) string {
		if p.party == nil {
			return "NOT_IN_PARTY"
		}
		if by := p.party.invited[other]; by != nil && by != p && p.party.leader != p {
			return "NOT_LEADER"
		}
		delete(p.party.invited, other)
		return ""
	})
}

func (p *person) decline(party *party) string {
	if party.invited[p] == nil {
		return packets.NotFound
	}
	delete(party.invited, p)
	return ""
}

func (p *person) join(party *party) string {
	switch {
	case p.hasCompany():
		return "ALREADY_IN_PARTY"
	case party.invited[p] == nil:
		return packets.NotFound
	case len(party.members) >= partySize:
		return "PARTY_FULL"
	}
	p.leave()
	delete(party.invited, p)
	p.party, party.members = party, append(party.members, p)
	return ""
}

func (p *person) leave() string {
	party := p.party
	if party == nil {
		return "NOT_IN_PARTY"
	}
	p.party, party.members = nil, slices.DeleteFunc(party.members, func(member *person) bool { return member == p })
	maps.DeleteFunc(party.invited, func(_, by *person) bool { return by == p })
	if party.leader == p && len(party.members) > 0 {
		party.leader = party.members[0]
	}
	return ""
}

// asLeader applies a rule to another member of the party that p leads.
func (m *model) asLeader(p *person, name string, rule func(member *person)) string {
	switch member := m.named(name); {
	case p.party == nil:
		return "NOT_IN_PARTY"
	case p.party.leader != p:
		return "NOT_LEADER"
	case member == nil || member.party != p.party:
		return packets.NotFound
	case member == p:
		return packets.BadRequest
	default:
		rule(member)
		return ""
	}
}

// friendsOf returns the friend list that p must see, by name.
func (m *model) friendsOf(p *person) map[string]pb.Friendship {
	list := map[string]pb.Friendship{}
	for _, other := range m.people {
		switch {
		case p.asks[other] && other.asks[p]:
			list[other.name] = pb.Friendship_FRIENDSHIP_MUTUAL
		case p.asks[other]:
			list[other.name] = pb.Friendship_FRIENDSHIP_SENT
		case other.asks[p] && !p.blocks[other]:
			list[other.name] = pb.Friendship_FRIENDSHIP_RECEIVED
		}
	}
	return list
}

// invitationsOf returns the ids of the parties that p is invited to.
func (m *model) invitationsOf(p *person) map[int64]bool {
	ids := map[int64]bool{}
	for _, party := range m.parties {
		if party.invited[p] != nil {
			ids[party.id] = true
		}
	}
	return ids
}

func (p *person) roster() string {
	if p.party == nil {
		return describeRoster(0, "", nil)
	}
	var names []string
	for _, member := range p.party.members {
		names = append(names, member.name)
	}
	return describeRoster(p.party.id, p.party.leader.name, names)
}

func describeRoster(id int64, leader string, members []string) string {
	return fmt.Sprintf("party %d of %v, led by %q", id, members, leader)
}
