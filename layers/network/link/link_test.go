package link_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/lamina-mmo/lamina/layers/network/link"
	"github.com/lamina-mmo/lamina/layers/queue"
)

func TestTheLinkComesBackAfterNATSHasClosedIt(t *testing.T) {
	bus, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	bus.Start()
	defer bus.Shutdown()
	if !bus.ReadyForConnections(20 * time.Second) {
		t.Fatal("NATS did not start")
	}
	messages, deliveries, bell := queue.New[queue.Message](10), queue.New[queue.Delivery](10), queue.NewBell()
	deliveries.OnReady(bell.Ring)
	l, err := link.Start(link.Config{ID: "a", Prefix: "test", URLs: []string{bus.ClientURL()}}, messages, deliveries)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Stop()
	var events []queue.Event
	expect := func(want ...queue.Event) {
		t.Helper()
		for !slices.Equal(events, want) {
			select {
			case <-bell:
				for _, d := range deliveries.Take() {
					events = append(events, d.Event)
				}
			case <-time.After(20 * time.Second):
				t.Fatalf("the link reported %v, want %v", events, want)
			}
		}
	}

	expect(queue.Opened)
	messages.Put(queue.Message{To: strings.Repeat("x", 5000)}) // over the limit on a control line
	expect(queue.Opened, queue.Closed, queue.Opened)
}
