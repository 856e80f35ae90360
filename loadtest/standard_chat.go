package loadtest

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	worldInterval = time.Second
	// maxLooks bounds the search for a robot on another server, as there may be none.
	maxLooks = 16

	whisperPush = "whisper_push"
	worldPush   = "world_push"
)

// chat is the whispers and world messages of the standard scenario. Each text
// is unique, and each receiver expects it exactly once, from its sender.
type chat struct {
	run    *run
	robots []*Robot
	names  map[string]bool // read-only
	random *rand.Rand

	whispers, worlds int
	nextWorld        time.Time
}

func newChat(robots []*Robot, random *rand.Rand) *chat {
	c := &chat{run: robots[0].run, robots: robots, names: make(map[string]bool, len(robots)), random: random}
	for _, r := range robots {
		c.names[r.Name] = true
	}
	for _, r := range robots {
		client.On(r.Client, func(push *pb.GSCL_CHAT_NOT) { c.receive(r, push) })
	}
	return c
}

func line(from, text string) string { return from + ": " + text }

func (c *chat) receive(r *Robot, push *pb.GSCL_CHAT_NOT) {
	operation, content := whisperPush, line(push.From, push.Text)
	if push.Channel == pb.Channel_WORLD {
		if !c.names[push.From] {
			c.run.otherWorld.Add(1) // from a player, an operator, or another run's robot
			return
		}
		operation = worldPush
	} else if push.Channel != pb.Channel_WHISPER {
		r.Unexpected(operation, content+" on the channel "+push.Channel.String())
		return
	}
	if !r.Arrived(operation, content) {
		r.Unexpected(operation, content)
	}
}

func (c *chat) whisper(from *Robot, due time.Time) {
	i, here := c.random.IntN(len(c.robots)), from.Client.ServerID()
	for looks := 1; c.robots[i] == from || looks < maxLooks && c.robots[i].Client.ServerID() == here; looks++ {
		i = (i + 1) % len(c.robots)
	}
	c.whispers++
	req := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: c.robots[i].Name, Text: "whisper " + strconv.Itoa(c.whispers)}
	say(from, "whisper", due, req, whisperPush, c.robots[i:i+1])
}

// worldIfDue has the robots take turns at the world message. So do processes:
// if each sent them all, deliveries would grow with the square of their number.
func (c *chat) worldIfDue(due time.Time) {
	pause, process := c.run.paced(worldInterval), c.run.Process
	if c.nextWorld.IsZero() {
		c.nextWorld = due.Add(time.Duration(process.Number-1) * pause)
	}
	if due.Before(c.nextWorld) {
		return
	}
	from := c.robots[c.worlds%len(c.robots)]
	c.worlds++
	c.nextWorld = due.Add(time.Duration(process.Of) * pause)
	req := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "world " + strconv.Itoa(c.worlds)}
	say(from, "world", due, req, worldPush, c.robots)
}

func say(from *Robot, operation string, due time.Time, req *pb.CLGS_CHAT_REQ, push string, receivers []*Robot) {
	content := line(from.Name, req.Text)
	for _, r := range receivers {
		r.Expect(push, content, due)
	}
	Request(from, operation, due, req, func(_ *pb.GSCL_CHAT_ACK, err error) error {
		if err != nil {
			for _, r := range receivers {
				r.release(push, content, err)
			}
		}
		return nil
	})
}
