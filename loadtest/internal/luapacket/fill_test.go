package luapacket

import (
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"google.golang.org/protobuf/types/known/structpb"
)

// No packet here has a map or a oneof, or holds its own type, but a game's may.
func TestMapsOneofsAndCycles(t *testing.T) {
	state := lua.NewState()
	defer state.Close()
	roundTrip := func(source string) error {
		if err := state.DoString(source); err != nil {
			t.Fatal(err)
		}
		message := new(structpb.Struct).ProtoReflect()
		err := fill(message, state.GetGlobal("t"), 0)
		state.SetGlobal("t", messageTable(state, message))
		return err
	}
	if err := roundTrip(`t = {fields = {a = {number_value = 1.5}, b = {bool_value = false}}}`); err != nil {
		t.Fatal(err)
	}
	if err := state.DoString(`assert(t.fields.a.number_value == 1.5 and t.fields.a.bool_value == nil and t.fields.b.bool_value == false)`); err != nil {
		t.Error(err)
	}
	for source, want := range map[string]string{
		`t = {fields = {a = {number_value = 1, bool_value = true}}}`: "only one field of kind",
		`t = {}; t.fields = {a = {struct_value = t}}`:                "nested more than 32 deep",
	} {
		if err := roundTrip(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}
