package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const (
	// startLimit leaves time to download PostgreSQL.
	startLimit = 5 * time.Minute
	// patience bounds each wait for a node.
	patience = time.Minute
)

// A cluster is a running `lamina dev`, whose nodes may be signalled and started again.
type cluster struct {
	devcluster.Cluster
	nodes launcher.Cluster // the same nodes, for reading their pages and for restarts
	pids  map[*launcher.Node]int
	log   *os.File
}

// withCluster calls use with a new cluster, and leaves nothing of it behind.
func withCluster(ctx context.Context, lamina string, servers int, flags []string, use func(*cluster) error) (err error) {
	dir, err := os.MkdirTemp("", "lamina-load-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// Under root, PostgreSQL runs as another user, who must reach its data.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "load.log"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	running, err := devcluster.Start(starting, devcluster.Options{
		Binary: lamina, Dir: dir, Output: log,
		Flags: append([]string{"--servers", strconv.Itoa(servers), "--set", "user.shards=1"}, flags...),
	})
	if err != nil {
		return err
	}
	s := &cluster{Cluster: running.Cluster, pids: map[*launcher.Node]int{}, log: log}
	s.nodes = launcher.Cluster{Centers: s.adopt(s.Centers), Servers: s.adopt(s.Servers)}
	return launcher.WithLog(errors.Join(use(s), s.stopRestarted(), running.Stop()), log.Name())
}

// adopt describes the nodes that `lamina dev` has started. Each one's command is BINARY ROLE --config FILE.
func (s *cluster) adopt(entries []devcluster.Node) (nodes []*launcher.Node) {
	for _, entry := range entries {
		n := &launcher.Node{
			Program: launcher.Program{ID: entry.ID, Output: s.log}, Admin: entry.Admin, Token: s.AdminToken,
			Binary: entry.Command[0], Role: entry.Command[1], Config: entry.Command[3],
		}
		nodes, s.pids[n] = append(nodes, n), entry.PID
	}
	return nodes
}

// logged returns how often the nodes have logged a message.
func (s *cluster) logged(message string) int {
	text, _ := os.ReadFile(s.log.Name()) // This process has the file open.
	return bytes.Count(text, []byte(message))
}

func (s *cluster) signal(n *launcher.Node, signal syscall.Signal) error {
	return launcher.Signal(s.pids[n], signal)
}

// revive waits for a node to end, starts it again, and waits until every node is ready.
func (s *cluster) revive(ctx context.Context, n *launcher.Node) error {
	if err := until(ctx, n.ID+" has ended", func() bool { return s.signal(n, 0) != nil }); err != nil {
		return err
	}
	if err := n.Start(); err != nil {
		return err
	}
	s.pids[n] = n.PID()
	return s.nodes.AwaitJoined(ctx, patience)
}

// stopRestarted stops the nodes that are children of this process, the servers before the centers.
func (s *cluster) stopRestarted() (err error) {
	for _, n := range slices.Backward(s.nodes.Nodes()) {
		if n.Process != nil && !n.Ended() {
			err = errors.Join(err, n.Stop(syscall.SIGTERM, patience))
		}
	}
	return err
}

func until(ctx context.Context, what string, done func() bool) error {
	return wait.Until(ctx, patience, func() error {
		if done() {
			return nil
		}
		return fmt.Errorf("gave up waiting until %s", what)
	})
}

func pause(ctx context.Context, d time.Duration) error {
	wait.Pause(ctx, d)
	return ctx.Err()
}
