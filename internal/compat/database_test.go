package compat

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	game "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const password = "the password of a fixture"

func TestDatabase(t *testing.T) {
	t.Parallel()
	if *record && isNew("database.sql") {
		writeFile(t, newest("database.sql"), dump(t, play(t)))
		writeFacts(t, newest("database.txt"), readBack(t, restore(t, newest("database.sql"))))
	}
	for _, release := range releases() {
		t.Run(filepath.Base(release), func(t *testing.T) {
			t.Parallel()
			checkFile(t, filepath.Join(release, "database.txt"), readBack(t, restore(t, filepath.Join(release, "database.sql"))))
		})
	}
	t.Run("finds a loss", func(t *testing.T) {
		t.Parallel()
		s := restore(t, newest("database.sql"))
		s.Exec(t, "DELETE FROM lamina.blocks")
		if len(broken(readFacts(newest("database.txt")), readBack(t, s))) == 0 {
			t.Error("a migration that loses the blocks would pass")
		}
	})
}

// play fills a database through a real cluster, and returns its URL.
func play(t *testing.T) string {
	// Nothing that readBack looks at may expire.
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"chat.keep_for=800000h"}})
	s := c.Servers[0]
	ann, bob, cat, dan := s.Login(t, "Ann"), s.Login(t, "Bob"), s.Login(t, "Cat"), s.Login(t, "Dan")
	ct.Call(s.Connect(t), &pb.CLGS_LOGIN_REQ{Name: "Éva", Password: password, Create: true})

	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "Bob"})
	ct.Call(bob, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
	ct.Call(cat, &pb.CLGS_FRIEND_ADD_REQ{Name: "Ann"})
	ct.Call(bob, &pb.CLGS_BLOCK_REQ{Name: "Dan"})
	ct.Call(ann, &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"})
	ct.Call(bob, &pb.CLGS_PARTY_JOIN_REQ{PartyId: ct.Push[pb.GSCL_PARTY_INVITE_NOT](bob).PartyId})
	ct.Call(ann, &pb.CLGS_PARTY_INVITE_REQ{Name: "Dan"})
	ct.Call(ann, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "guild"})
	ct.Call(ann, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_NAMED, To: "guild", Text: "안녕, guild"})
	ct.Call(cat, &pb.CLGS_LOGOUT_REQ{})
	ct.Call(ann, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Cat", Text: "for when you are back"})

	s.Eval(t, `game.grant("Ann", 500, "a prize"); flags.set("packet.CLGS_ECHO_REQ", false); players.mute("Dan", nil, "spam")`)
	s.Login(t, "Fox")
	s.Eval(t, `players.ban("Fox", nil, "cheating")`)
	ct.Call(ann, &game.CLGS_UPDATE_HP_REQ{Delta: -30})
	ct.Call(ann, &game.CLGS_BUY_REQ{Item: "potion", Count: 3})
	ct.Call(ann, &game.CLGS_SEND_GOLD_REQ{To: "Cat", Amount: 7})
	potion := &game.Goods{Items: []*game.Stack{{Item: "potion", Count: 1}}}
	trade := ct.Call(ann, &game.CLGS_TRADE_OFFER_REQ{To: "Bob", Give: potion, Get: &game.Goods{Gold: 4}})
	for _, p := range []*ct.Player{ann, bob} {
		ct.Call(p, &game.CLGS_TRADE_CONFIRM_REQ{TradeId: trade.TradeId})
	}
	ct.Call(ann, &pb.CLGS_WORLD_ENTER_REQ{})
	for _, p := range []*ct.Player{ann, bob, dan} {
		ct.Call(p, &pb.CLGS_LOGOUT_REQ{})
	}
	s.Terminate()
	c.Center.Terminate()
	c.Exec(t, "UPDATE lamina.avatars SET zone = 'forest'") // not where a new player starts
	return c.DatabaseURL
}

// psqlOnly matches pg_dump's lines for psql, and a setting that older servers lack.
var psqlOnly = regexp.MustCompile(`(?m)^(\\(un)?restrict .*|SET transaction_timeout.*|-- Dumped .*)\n`)

func dump(t *testing.T, url string) string {
	sql := must(exec.Command(pgtest.Bin(t, "pg_dump"), "--inserts", "--no-owner", "--no-privileges", url).Output())
	return psqlOnly.ReplaceAllString(string(sql), "")
}

// restore returns a server that has migrated a copy of the dump.
func restore(t *testing.T, path string) *ct.Local {
	url := pgtest.URL(t)
	ct.Database{DatabaseURL: url}.Exec(t, readFile(path))
	return ct.StartLocal(t, ct.Options{DatabaseURL: url})
}

// readBack returns all that the players of play can see.
func readBack(t *testing.T, s *ct.Local) (facts []string) {
	note := func(p *ct.Player, packet proto.Message) {
		message := packet.ProtoReflect()
		facts = append(facts, listFields(fmt.Sprintf("%s: %s", p.Name, message.Descriptor().Name()), message)...)
	}
	eva := s.Connect()
	login := ct.Call(eva, &pb.CLGS_LOGIN_REQ{Name: "éva", Password: password})
	eva.ID, eva.Name = login.PlayerId, login.Name
	ann, bob, cat, dan := s.Login("Ann"), s.Login("Bob"), s.Login("Cat"), s.Login("Dan")
	for _, p := range []*ct.Player{ann, bob, cat, dan, eva} {
		facts = append(facts, fmt.Sprintf("%s: id %d", p.Name, p.ID))
		note(p, ct.Call(p, &game.CLGS_PROFILE_REQ{}))
		note(p, ct.Call(p, &game.CLGS_INVENTORY_REQ{}))
		note(p, ct.Call(p, &pb.CLGS_FRIEND_LIST_REQ{}))
		note(p, ct.Call(p, &pb.CLGS_BLOCK_LIST_REQ{}))
		note(p, ct.Call(p, &pb.CLGS_CHANNEL_LIST_REQ{}))
	}
	note(ann, ct.Call(ann, &pb.CLGS_CHANNEL_HISTORY_REQ{Name: "guild"}))
	note(bob, ct.Push[pb.GSCL_PARTY_NOT](bob))
	note(cat, ct.Push[pb.GSCL_CHAT_NOT](cat))
	ct.Call(ann, &pb.CLGS_WORLD_ENTER_REQ{})
	facts = append(facts, "Ann: zone "+ct.Push[pb.GSCL_ZONE_NOT](ann).Zone)
	_, err := ct.Try(dan, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "hello"})
	_, ban := ct.Try(s.Connect(), ct.LoginRequest("Fox"))
	_, switched := ct.Try(ann, &game.CLGS_ECHO_REQ{})
	return append(facts,
		"Ann: a packet that a flag switches off gives "+packets.CodeOf(switched),
		"Fox: login gives "+packets.CodeOf(ban),
		"Dan: chat gives "+packets.CodeOf(err),
		fmt.Sprint("holdings that differ from the ledger: ", s.Int(t, "SELECT count(*) FROM game.audit()")))
}

func listFields(path string, message protoreflect.Message) (facts []string) {
	add := func(path string, field protoreflect.FieldDescriptor, value protoreflect.Value) {
		if field.Message() != nil {
			facts = append(facts, listFields(path, value.Message())...)
		} else {
			facts = append(facts, fmt.Sprintf("%s = %v", path, value))
		}
	}
	for field, value := range message.Range {
		if !field.IsList() {
			add(fmt.Sprintf("%s.%s", path, field.Name()), field, value)
			continue
		}
		for i := range value.List().Len() {
			add(fmt.Sprintf("%s.%s[%d]", path, field.Name(), i), field, value.List().Get(i))
		}
	}
	return facts
}
