package launcher

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/scrape"
)

// These bound a request to a node's admin port. Readiness is asked again and again, so a node that hangs must not hold that up for long.
const pageTimeout, readyTimeout = 30 * time.Second, 5 * time.Second

// A Node is a center or a game server, through all its restarts.
type Node struct {
	Program

	Binary string // the lamina command; by default, this process's own binary
	Role   string // the subcommand: "center" or "server"
	Addr   string // a game server's for clients, or a center's for NATS
	Routes string // a center's, for other centers
	Admin  string
	Token  string // its admin.token, if a page needs that

	Config   string   // a file of settings, if it has one
	Settings []string // KEY=VALUE, which override the file
}

// Set adds KEY=VALUE settings for the next start. A later one overrides an earlier one.
func (n *Node) Set(settings ...string) { n.Settings = append(n.Settings, settings...) }

// WriteConfig replaces the node's settings with a private file, so that its command shows no secret.
func (n *Node) WriteConfig(path string, s settings.Settings) error {
	text, err := settings.Marshal(s)
	if err != nil {
		return err
	}
	n.Config, n.Settings = path, nil
	return WritePrivate(path, append([]byte("# Lamina rewrites this file each time that it starts the cluster.\n"), text...))
}

// WritePrivate writes a file that only its owner can read.
func WritePrivate(path string, content []byte) error {
	_ = os.Remove(path) // A file that exists would keep its old mode.
	return os.WriteFile(path, content, 0o600)
}

// Command returns the command that starts the node, from any folder.
func (n *Node) Command() []string {
	command := []string{n.Binary, n.Role}
	if n.Config != "" {
		command = append(command, "--config", n.Config)
	}
	for _, setting := range n.Settings {
		command = append(command, "--set", setting)
	}
	return command
}

// Start starts the node, and does not wait for it to be ready.
func (n *Node) Start() (err error) {
	if n.Binary == "" {
		n.Binary, err = os.Executable()
	}
	if err != nil {
		return err
	}
	return n.Run(n.Command()...)
}

// Page returns a page of the admin port. If the status is not 200, it also returns an error.
func (n *Node) Page(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, err := scrape.Page(ctx, n.Admin, n.Token, path)
	if err != nil {
		err = fmt.Errorf("%s: %s: %w", n.ID, path, err)
	}
	return page, err
}

// Metrics returns the node's metrics. It fails if one of the required series is missing.
func (n *Node) Metrics(ctx context.Context, required ...string) (scrape.Metrics, error) {
	page, err := n.Page(ctx, "/metrics")
	metrics := scrape.ParseMetrics(page)
	return metrics, cmp.Or(err, metrics.Require(required...))
}

// CheckReady returns an error unless /readyz answers 200.
func (n *Node) CheckReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	_, err := n.Page(ctx, "/readyz")
	return err
}

// AwaitReady waits until /readyz answers 200. It gives up at once if the process ends.
func (n *Node) AwaitReady(ctx context.Context, patience time.Duration) error {
	return n.Await(ctx, patience, func() error { return n.CheckReady(ctx) })
}
