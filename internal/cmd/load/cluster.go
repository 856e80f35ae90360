package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/child"
)

const (
	// startLimit leaves time to download PostgreSQL.
	startLimit = 5 * time.Minute
	stopLimit  = time.Minute
	// logLines is how much of the cluster's log goes with a failure.
	logLines = 20
)

// A cluster is a running `lamina dev`, as its cluster.json describes it.
type cluster struct {
	Servers []struct {
		Addr  string `json:"addr"`
		Admin string `json:"admin"`
	} `json:"servers"`

	dir string
	dev *child.Process
}

func startCluster(ctx context.Context, lamina string, servers int) (*cluster, error) {
	dir, err := os.MkdirTemp("", "lamina-load-")
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: dir}
	if err := c.start(lamina, servers); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := c.awaitReady(ctx); err != nil {
		return nil, c.stop(err)
	}
	return c, nil
}

func (c *cluster) start(lamina string, servers int) error {
	// Under root, PostgreSQL runs as another user, who must reach its data.
	if err := os.Chmod(c.dir, 0o711); err != nil {
		return err
	}
	log, err := os.Create(c.logFile())
	if err != nil {
		return err
	}
	dev := exec.Command(lamina, "dev", "--dir", c.dir, "--port", "0", "--servers", strconv.Itoa(servers), "--set", "user.shards=1")
	dev.Stdout, dev.Stderr = log, log
	c.dev, err = child.Start(dev, syscall.SIGTERM)
	return errors.Join(err, log.Close())
}

func (c *cluster) logFile() string { return filepath.Join(c.dir, "load.log") }

func (c *cluster) awaitReady(ctx context.Context) error {
	giveUp := time.After(startLimit)
	for {
		description, err := os.ReadFile(filepath.Join(c.dir, "cluster.json"))
		if err == nil {
			return json.Unmarshal(description, c)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-c.dev.Done():
			return errors.New("lamina dev ended before the cluster was ready")
		case <-giveUp:
			return fmt.Errorf("the cluster was not ready within %v", startLimit)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stop ends the cluster and removes its files. It returns failure, which may be
// nil, together with any of its own and then the end of the cluster's log.
func (c *cluster) stop(failure error) error {
	if err := c.dev.Stop(syscall.SIGTERM, stopLimit); err != nil {
		failure = errors.Join(failure, fmt.Errorf("lamina dev: %w", err))
	}
	if failure != nil {
		log, _ := os.ReadFile(c.logFile()) // the failure stands without it
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		failure = fmt.Errorf("%w\nthe cluster's log ends:\n%s", failure, strings.Join(lines[max(len(lines)-logLines, 0):], "\n"))
	}
	return errors.Join(failure, os.RemoveAll(c.dir))
}
