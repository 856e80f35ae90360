package rover

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client/world"
)

func TestTheAuditFindsWrongAvatars(t *testing.T) {
	avatar := func(player int64, x float64) world.Entity { return world.Entity{Class: "avatar", Owner: player, X: x} }
	truth := map[int64]Outlook{
		1: {Place: "here"},
		2: {Place: "here", At: Point{X: 5}},
		3: {Place: "here", At: Point{X: 35}}, // out of sight
		4: {Place: "there"},
	}
	own, near := avatar(1, 0), avatar(2, 5)
	for fault, entities := range map[string][]world.Entity{
		"":                         {own, near, avatar(9, 1)},
		"player 1 has no avatar":   {near},
		"player 2 has no avatar":   {own},
		"player 2 has two avatars": {own, near, near},
		"player 2 is at":           {own, avatar(2, 6)},
		"player 3 is out of sight": {own, near, avatar(3, 35)},
		"player 4 is in there":     {own, near, avatar(4, 0)},
	} {
		err := Outlook{Player: 1, Place: "here", Sight: 30, Farthest: 33, Entities: entities}.check(truth)
		if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want %q", err, fault)
		}
	}
}
