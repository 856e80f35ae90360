package project_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

const (
	protoHeader = `syntax = "proto3"; package shop; import "lamina/options.proto";` + "\n"
	shopProto   = protoHeader + `import "shared/types.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
message CLGS_BUY_REQ { option (lamina.id) = 1000; int64 item = 1; int64 count = 2; Price price = 3;
  map<string, int32> extras = 4; oneof pay { string card = 5; string coupon = 6; } Colour colour = 7; common.Place place = 8;
  google.protobuf.Timestamp at = 9; }
message GSCL_BUY_ACK {}
message GSGS_SOLD_NOT { option (lamina.id) = 1002; Price paid = 1; bool gift = 2; }
message Price { int64 gold = 1; Price next = 2; }
message Unused { int32 n = 1; }
enum Colour { RED = 0; GREEN = 1; BLUE = 2; }
`
	sharedProto = `syntax = "proto3"; package common; message Place { float x = 1; }`
	soldPacket  = "message GSGS_SOLD_NOT { option (lamina.id) = 1002; Price paid = 1; bool gift = 2; }"
)

// gen runs a generator on the current folder, and returns its warnings and its error.
func gen(t *testing.T, generator project.Generator) string {
	t.Helper()
	var log, said strings.Builder
	generator.Log = &log
	err := generator.Module(t.Context(), ".")
	for line := range strings.Lines(log.String()) {
		if strings.HasPrefix(line, "warning") {
			said.WriteString(line)
		}
	}
	if err != nil {
		said.WriteString("error: " + err.Error())
	}
	return filepath.ToSlash(said.String())
}

func newShop(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, map[string]string{"go.mod": "module example.com/game\n", "pb/shop.proto": shopProto, "shared/types.proto": sharedProto})
	expectSaid(t, gen(t, project.Generator{}), "")
}

// editShop replaces each old text with a new one, in the schema as it first was.
func editShop(t *testing.T, oldNew ...string) {
	t.Helper()
	edit := strings.NewReplacer(oldNew...)
	write(t, map[string]string{"pb/shop.proto": edit.Replace(shopProto), "shared/types.proto": edit.Replace(sharedProto)})
}

func expectSaid(t *testing.T, said, want string) {
	t.Helper()
	if want == "" && said != "" || !strings.Contains(said, want) {
		t.Fatalf("got %q; want %q", said, want)
	}
}

func TestChangesToPackets(t *testing.T) {
	for name, test := range map[string]struct {
		edit []string
		want string
	}{
		"id":             {[]string{"= 1000", "= 1010"}, "the packet CLGS_BUY_REQ changed its id from 1000 to 1010, which breaks shipped clients"},
		"swap":           {[]string{"item = 1", "item = 2", "count = 2", "count = 1"}, "the field CLGS_BUY_REQ.item changed its number from 1 to 2"},
		"type":           {[]string{"bool gift", "string gift"}, "gift (number 2) changed its type from bool to string, which breaks old servers"},
		"cardinality":    {[]string{"int64 item", "repeated int64 item"}, "from int64 to repeated int64"},
		"map key":        {[]string{"map<string", "map<int32"}, "from map of string to int32 to map of int32 to int32"},
		"out of a oneof": {[]string{"string coupon = 6; }", "} string coupon = 6;"}, "coupon moved from the oneof pay to outside any oneof"},
		"split oneof":    {[]string{"string coupon", "} oneof other { string coupon"}, "coupon moved from the oneof pay to the oneof other"},
		"removed packet": {[]string{soldPacket, ""}, "the packet GSGS_SOLD_NOT (id 1002) was removed"},
		"other route":    {[]string{"GSGS_SOLD", "GSCL_SOLD"}, "GSCL_SOLD_NOT reuses the id 1002, which GSGS_SOLD_NOT had"},
		"removed field":  {[]string{"int64 count = 2;", ""}, `CLGS_BUY_REQ.count was removed without "reserved 2;"`},
		"removed value":  {[]string{"BLUE = 2;", ""}, `the enum value Colour.BLUE was removed without "reserved 2;"`},
		"renumbered":     {[]string{"BLUE = 2", "BLUE = 3"}, "Colour.BLUE changed its number from 2 to 3"},
		"shared":         {[]string{"int64 gold", "double gold"}, "Price.gold (number 1) changed its type from int64 to double, which breaks shipped clients, and old servers"},
		"renamed type":   {[]string{"Price", "Cost", "int64 gold", "double gold"}, "Cost.gold (number 1) changed its type"},
		"imported":       {[]string{"float x", "double x"}, "common.Place.x (number 1) changed its type"},
		"well-known":     {[]string{"protobuf.Timestamp", "protobuf.Duration"}, "to message .google.protobuf.Duration"},

		"field's name":  {[]string{"int64 item", "int64 ware"}, "warning: the field CLGS_BUY_REQ.item is now named ware"},
		"value's name":  {[]string{"BLUE", "NAVY"}, "warning: the enum value Colour.BLUE is now named NAVY"},
		"packet's name": {[]string{"_BUY_", "_ORDER_"}, "warning: the packet CLGS_BUY_REQ is now named CLGS_ORDER_REQ"},

		"additions": {[]string{"ACK {}", "ACK { int32 n = 1; } message GSCL_NEW_NOT { option (lamina.id) = 1003; }", "BLUE = 2;", "BLUE = 2; PINK = 3;"}, ""},
		"reserved":  {[]string{"int64 count = 2;", "reserved 2; string count = 20;", "BLUE = 2;", "reserved 2;"}, ""},
		"harmless":  {[]string{"int64 item", "optional int64 item", "int32 n", "string n", "oneof pay", "oneof payment"}, ""},
		"new names": {[]string{"package shop", "package store", "Price", "Cost", "Colour", "Hue", "common", "base"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			newShop(t)
			before, _ := os.ReadFile("pb/shop.pb.go")
			editShop(t, test.edit...)
			said := gen(t, project.Generator{})
			expectSaid(t, said, test.want)
			broken := strings.Contains(said, "error: ")
			if broken != (test.want != "" && !strings.HasPrefix(test.want, "warning")) {
				t.Fatalf("got %q", said)
			}
			if broken {
				if after, _ := os.ReadFile("pb/shop.pb.go"); string(after) != string(before) {
					t.Error("code was generated")
				}
				expectSaid(t, gen(t, project.Generator{Accept: true}), "warning: accepted: ")
			}
			expectSaid(t, gen(t, project.Generator{Check: true}), "")
		})
	}
}

func TestRetiredNumbers(t *testing.T) {
	newShop(t)
	editShop(t, soldPacket, "", "int64 count = 2; Price price = 3;", "reserved 2, 3;", "BLUE = 2;", "reserved 2;", "message Price", "message Gone", "Price next", "Gone next")
	expectSaid(t, gen(t, project.Generator{Accept: true}), "was removed")
	expectSaid(t, gen(t, project.Generator{Check: true}), "")
	for want, edit := range map[string][]string{
		"GSGS_LOST_NOT reuses the id 1002, which GSGS_SOLD_NOT had":       {"_SOLD_", "_LOST_"},
		"The next free id is 1003":                                        {"_SOLD_", "_LOST_"},
		"CLGS_BUY_REQ.size reuses the number 2, which the removed int64 ": {"count", "size"},
		"Colour.PINK reuses the number 2, which the removed BLUE had":     {"BLUE", "PINK"},
		"Price.gold (number 1) changed its type":                          {"int64 gold", "string gold"},
	} {
		editShop(t, edit...)
		expectSaid(t, gen(t, project.Generator{}), want)
	}
	write(t, map[string]string{"more/a.proto": protoHeader + "message GSCL_A_NOT { option (lamina.id) = 1002; }"})
	expectSaid(t, gen(t, project.Generator{}), "GSCL_A_NOT reuses the id 1002")
	write(t, map[string]string{"more/a.proto": protoHeader})
	editShop(t)
	expectSaid(t, gen(t, project.Generator{}), "")
}

func TestPacketsMayMoveButNotVanish(t *testing.T) {
	newShop(t)
	editShop(t, soldPacket, "")
	write(t, map[string]string{"peers/sold.proto": protoHeader + `import "pb/shop.proto";` + soldPacket})
	expectSaid(t, gen(t, project.Generator{}), "")
	expectSaid(t, gen(t, project.Generator{Check: true}), "")
	if err := os.Remove("peers/sold.proto"); err != nil {
		t.Fatal(err)
	}
	expectSaid(t, gen(t, project.Generator{}), "GSGS_SOLD_NOT (id 1002) was removed")
}

func git(t *testing.T, commands ...string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this needs git")
	}
	for _, command := range commands {
		args := strings.Fields("-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false " + command)
		if _, err := project.Run(t.Context(), ".", "git", args...); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBranchesThatAddPacketsMerge(t *testing.T) {
	newShop(t)
	git(t, "init -b main", "add .", "commit -m first", "checkout -b other")
	write(t, map[string]string{"pb/a.proto": protoHeader + "message CLGS_A_NOT { option (lamina.id) = 1003; }"})
	expectSaid(t, gen(t, project.Generator{}), "")
	git(t, "add .", "commit -m a", "checkout main")
	write(t, map[string]string{"pb/b.proto": protoHeader + "message GSCL_Z_NOT { option (lamina.id) = 1004; }"})
	expectSaid(t, gen(t, project.Generator{}), "")
	git(t, "add .", "commit -m b", "merge other -m merge")
	expectSaid(t, gen(t, project.Generator{Check: true}), "")
}

func TestAMergeIsComparedWithBothBranches(t *testing.T) {
	newShop(t)
	put := func(name string, id int) {
		write(t, map[string]string{"pb/" + name + ".proto": fmt.Sprintf("%smessage GSCL_%s_NOT { option (lamina.id) = %d; int32 n = 1; }", protoHeader, name, id)})
	}
	git(t, "init -b main", "add .", "commit -m first", "branch other")
	put("MAIL", 1005)
	put("OLD", 1006)
	gen(t, project.Generator{})
	git(t, "add .", "commit -m two")
	if err := os.Remove("pb/OLD.proto"); err != nil {
		t.Fatal(err)
	}
	editShop(t, soldPacket, "")
	gen(t, project.Generator{Accept: true})
	git(t, "add .", "commit -m removed", "checkout other")
	put("GIFT", 1005)
	gen(t, project.Generator{})
	git(t, "add .", "commit -m gift", "merge --no-commit -X ours main", "checkout HEAD -- pb/packets.lock")

	expectSaid(t, gen(t, project.Generator{}), "1007 is free")
	put("MAIL", 1007)
	expectSaid(t, gen(t, project.Generator{}), "GSCL_MAIL_NOT changed its id from 1005 to 1007")
	put("MAIL", 1005)
	put("GIFT", 1007)
	if said := gen(t, project.Generator{}); !strings.Contains(said, "GSCL_GIFT_NOT changed its id") || strings.Contains(said, "was removed") {
		t.Errorf("gen says: %s", said)
	}
	gen(t, project.Generator{Accept: true})
	git(t, "add .", "commit -m merged")
	expectSaid(t, gen(t, project.Generator{Check: true}), "")
	put("NEW", 1006)
	expectSaid(t, gen(t, project.Generator{}), "reuses the id 1006, which GSCL_OLD_NOT had")
}

func TestFreeIDs(t *testing.T) {
	newShop(t)
	expectNext := func(want int) {
		t.Helper()
		if id, err := project.NextPacketID(t.Context(), "pb"); id != want || err != nil {
			t.Errorf("got %d, %v; want %d", id, err, want)
		}
	}
	editShop(t, soldPacket, "")
	gen(t, project.Generator{Accept: true})
	expectNext(1003)
	write(t, map[string]string{"more/a.proto": protoHeader + `message CLGS_A_REQ {} message GSCL_A_ACK {}
		message GSCL_B_NOT { option (lamina.id) = 2000; }
		message GSCL_C_NOT { option (lamina.id) = 2000; }
		message GSCL_D_NOT { option (lamina.id) = 70000; }`})
	said := gen(t, project.Generator{})
	for _, want := range []string{"NUMBER; (2001 is free, and 2002 for the ACK)", "more/a.proto:3 (2003 is free)", "outside 1000 to 65535 (2004 is free)"} {
		expectSaid(t, said, want)
	}
	expectNext(2001)
	write(t, map[string]string{"more/a.proto": protoHeader + "message GSCL_B_NOT { option (lamina.id) = 65535; }"})
	expectNext(1003)
	write(t, map[string]string{"more/a.proto": "nonsense"})
	if _, err := project.NextPacketID(t.Context(), "."); err == nil {
		t.Error("an id was offered, although a folder cannot be read")
	}
}
