package engine

import (
	"fmt"
	"slices"
)

const (
	maxChannels = 256  // that one player is in
	maxIgnored  = 4096 // by one player
)

// Join puts the turn's player in a channel, for its session on this server.
func (t *Turn) Join(channel string) {
	p, channels := t.mustPlayer(), t.shard.Players.channels
	if slices.Contains(p.channels, channel) {
		return
	}
	if len(p.channels) == maxChannels {
		panic(fmt.Sprintf("user: a player can be in at most %d channels", maxChannels))
	}
	if channels[channel] == nil {
		channels[channel] = map[int64]*player{}
	}
	channels[channel][p.Player] = p
	p.channels = append(p.channels, channel)
}

// Part undoes Join.
func (t *Turn) Part(channel string) { t.mustPlayer().part(channel) }

func (p *player) part(channel string) {
	p.channels = slices.DeleteFunc(p.channels, func(name string) bool { return name == channel })
	channels := p.shard.Players.channels
	if channels[channel][p.Player] == p {
		delete(channels[channel], p.Player)
	}
	if len(channels[channel]) == 0 {
		delete(channels, channel)
	}
}

// Ignore sets the players whose packets the turn's player does not get during its session on
// this server. There can be 4,096.
func (t *Turn) Ignore(players []int64) {
	if len(players) > maxIgnored {
		panic(fmt.Sprintf("user: a player can ignore at most %d others", maxIgnored))
	}
	t.mustPlayer().ignored = slices.Sorted(slices.Values(players))
}

func (p *player) ignores(sender int64) bool {
	_, found := slices.BinarySearch(p.ignored, sender)
	return found
}
