package luapacket_test

import (
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"google.golang.org/protobuf/proto"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest/internal/luapacket"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func build(t *testing.T, name, fields string) (*luapacket.Type, packets.Packet, error) {
	t.Helper()
	state := lua.NewState()
	defer state.Close()
	if err := state.DoString("return " + fields); err != nil {
		t.Fatal(err)
	}
	found, err := luapacket.NewCatalog().Find(name, luapacket.Request)
	if err != nil {
		t.Fatal(err)
	}
	p, err := found.From(state.Get(-1))
	return found, p, err
}

func TestTablesBecomePacketsAndComeBackUnchanged(t *testing.T) {
	for fields, want := range map[string]packets.Packet{
		`{payload = "\0\255"}`:           &pb.CLGS_PING_REQ{Payload: []byte{0, 255}},
		`{channel = "PARTY", text = ""}`: &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY},
		`{give = {gold = "9007199254740993", items = {{item = "a", count = -2}, {}}}}`: &gamepb.CLGS_TRADE_OFFER_REQ{
			Give: &gamepb.Goods{Gold: 1<<53 + 1, Items: []*gamepb.Stack{{Item: "a", Count: -2}, {}}},
		},
	} {
		found, got, err := build(t, want.PacketInfo().Name, fields)
		if err != nil || !proto.Equal(got.(proto.Message), want.(proto.Message)) {
			t.Fatalf("%s gave %v, %v", fields, got, err)
		}
		again, err := found.From(luapacket.Table(lua.NewState(), got))
		if err != nil || !proto.Equal(again.(proto.Message), want.(proto.Message)) {
			t.Errorf("%s came back as %v, %v", fields, again, err)
		}
	}
}

func TestAValueThatDoesNotFitIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"CLGS_UPDATE_HP_REQ", `{delta = 1.5}`, "delta: want sint32, got 1.5"},
		{"CLGS_UPDATE_HP_REQ", `{delta = 2^31}`, "want sint32"},
		{"CLGS_UPDATE_HP_REQ", `7`, "want a table, got 7"},
		{"CLGS_BUY_REQ", `{count = 2^60}`, "count: want int64"},
		{"CLGS_BUY_REQ", `{item = {}}`, "item: want string, got a table"},
		{"CLGS_CHAT_REQ", `{channel = "wisper"}`, "want one of CHANNEL_UNSPECIFIED, WORLD"},
		{"CLGS_TRADE_OFFER_REQ", `{give = {items = {item = "a"}}}`, "give: items: want a list"},
	} {
		if _, _, err := build(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}
