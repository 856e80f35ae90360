//go:build unix

package network_test

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const fewDescriptors = 48

func init() {
	children["few descriptors"] = func() {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: fewDescriptors, Max: fewDescriptors}); err != nil {
			log.Fatal(err)
		}
		arrivals, bell := queue.New[queue.Arrival](arrivalsLimit), queue.NewBell()
		arrivals.OnReady(bell.Ring)
		layer, err := network.Start(testConfig(), arrivals)
		if err != nil {
			log.Fatal(err)
		}
		go echo(layer, arrivals, bell, nil)
		fmt.Println(layer.Addr(queue.TCP))
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

func startChild(t *testing.T, name string) (addr string) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childVariable+"="+name), os.Stderr
	leash, _ := child.StdinPipe()
	out, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = leash.Close()
		if err := child.Wait(); err != nil {
			t.Error(err)
		}
	})
	if _, err := fmt.Fscanln(out, &addr); err != nil {
		t.Fatal(err)
	}
	return addr
}

func TestRunningOutOfDescriptorsDropsNobody(t *testing.T) {
	addr := startChild(t, "few descriptors")
	var in []*client
	toldFull := 0
	// attempt can get no answer at all, if another acceptor holds the last descriptor just then.
	attempt := func() (admitted bool) {
		c := dial(t, addr)
		_, _ = c.Write(hello())
		h, body, _ := c.read()
		var goodbye pb.GSCL_CLOSE_NOT
		if h.ID == new(pb.GSCL_HELLO_ACK).PacketInfo().ID {
			in = append(in, c)
			return true
		}
		if packets.Decode(&goodbye, body) == nil && goodbye.Code == packets.ServerFull {
			toldFull++
		}
		return false
	}
	for range 2 * fewDescriptors {
		attempt()
	}
	if len(in) == 0 || toldFull == 0 {
		t.Fatalf("%d got in and %d were told SERVER_FULL; want some of each", len(in), toldFull)
	}
	for _, c := range in {
		c.send(ping(2, 5))
		c.expectBytes(ping(2, 5))
	}
	for _, c := range in {
		_ = c.Close()
	}
	for tries := 0; !attempt(); tries++ {
		if tries == 500 {
			t.Fatal("nobody gets in, though descriptors are free again")
		}
	}
}
