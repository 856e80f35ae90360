package robots

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/loadtest/rover"
)

func TestTheAuditFindsWrongAvatars(t *testing.T) {
	avatar := func(player int64, x float64) world.Entity { return world.Entity{Class: "avatar", Owner: player, X: x} }
	truth := map[int64]outlook{
		1: {room: "here"},
		2: {room: "here", at: rover.Point{X: 5}},
		3: {room: "here", at: rover.Point{X: 35}}, // out of sight
		4: {room: "there"},
	}
	own, near := avatar(1, 0), avatar(2, 5)
	for fault, entities := range map[string][]world.Entity{
		"":                          {own, near, avatar(9, 1)},
		"player 1 has no avatar":    {near},
		"player 2 has no avatar":    {own},
		"player 2 has two avatars":  {own, near, near},
		"player 2 is at":            {own, avatar(2, 6)},
		"player 4 is in room there": {own, near, avatar(4, 0)},
	} {
		err := outlook{player: 1, room: "here", sight: 30, entities: entities}.check(truth)
		if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want %q", err, fault)
		}
	}
}
