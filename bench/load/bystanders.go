package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
)

// Bystanders run in a process of their own. In the robots' process, their answers would wait behind the robots' snapshots.

// bystanderVariable makes this program run one bystander for each of the addresses that it lists.
const bystanderVariable = "LAMINA_LOAD_BYSTANDERS"

// startBystanders returns once each server has one. stop returns how long their requests have taken, the longest last.
func startBystanders(ctx context.Context, s *cluster) (stop func() ([]time.Duration, error), _ error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), bystanderVariable+"="+strings.Join(s.Addrs(), ",")), os.Stderr
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr, child.Start()); err != nil {
		return nil, err
	}
	said := json.NewDecoder(out)
	if err := said.Decode(new(string)); err != nil {
		return nil, errors.Join(err, child.Wait())
	}
	return sync.OnceValues(func() (waits []time.Duration, _ error) {
		err := errors.Join(in.Close(), said.Decode(&waits), child.Wait())
		return waits, err
	}), nil
}

// standBy has each bystander make a request every 20 ms, until standard input ends.
func standBy(ctx context.Context, addrs []string) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	var watchers errgroup.Group
	waits := make([][]time.Duration, len(addrs))
	for i, addr := range addrs {
		c, err := newPlayer(ctx, addr)
		if err != nil {
			return err
		}
		watchers.Go(func() error {
			defer c.Close()
			for ticks := time.Tick(20 * time.Millisecond); watching.Err() == nil; <-ticks {
				sent := time.Now()
				if _, err := client.Call(ctx, c, &gamepb.CLGS_ECHO_REQ{}); err != nil {
					return err
				}
				waits[i] = append(waits[i], time.Since(sent))
			}
			return nil
		})
	}
	say := json.NewEncoder(os.Stdout)
	if err := say.Encode("ready"); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	stop()
	if err := errors.Join(err, watchers.Wait()); err != nil {
		return err
	}
	return say.Encode(slices.Sorted(slices.Values(slices.Concat(waits...))))
}
