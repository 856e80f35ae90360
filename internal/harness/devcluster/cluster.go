// Package devcluster is the outside view of `lamina dev`: the cluster.json that it
// writes, and a way for tests and tools to run it. It starts no goroutine but the
// one that waits for that process.
package devcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Cluster is the content of cluster.json.
type Cluster struct {
	// PID is that of `lamina dev` itself.
	PID         int    `json:"pid"`
	DatabaseURL string `json:"database_url"`
	// AdminToken is every node's admin.token.
	AdminToken string `json:"admin_token"`
	// CA is the PEM file that QUIC clients must trust, unless the user chose the certificate.
	CA string `json:"ca,omitempty"`
	// Page is the URL of the game's page, if it has one.
	Page    string `json:"page,omitempty"`
	Centers []Node `json:"centers"`
	Servers []Node `json:"servers"`
}

// Node is a center or a game server. Only a game server has Addr, WS and QUIC.
type Node struct {
	ID      string `json:"id"`
	PID     int    `json:"pid"`
	Addr    string `json:"addr,omitempty"`
	WS      string `json:"ws,omitempty"`
	QUIC    string `json:"quic,omitempty"`
	Admin   string `json:"admin"`
	Console string `json:"console,omitempty"`
	// Command starts the node again, from any folder.
	Command []string `json:"command"`
}

// Addrs returns where clients connect, for each game server.
func (c Cluster) Addrs() []string {
	addrs := make([]string, len(c.Servers))
	for i, server := range c.Servers {
		addrs[i] = server.Addr
	}
	return addrs
}

// Path returns where the cluster.json of dir is.
func Path(dir string) string { return filepath.Join(dir, "cluster.json") }

// Read reads the cluster.json in dir.
func Read(dir string) (Cluster, error) {
	text, err := os.ReadFile(Path(dir))
	if err != nil {
		return Cluster{}, err
	}
	var c Cluster
	if err := json.Unmarshal(text, &c); err != nil {
		return Cluster{}, fmt.Errorf("%s: %w", Path(dir), err)
	}
	return c, nil
}

// Write makes cluster.json appear whole. Only its owner can read it, since the
// database's URL may hold a password.
func Write(dir string, c Cluster) error {
	draft, err := os.CreateTemp(dir, "cluster-*.tmp")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	encoder := json.NewEncoder(draft)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // People copy URLs from this file.
	if err := errors.Join(encoder.Encode(c), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), Path(dir))
}

// Remove removes the cluster.json in dir, if there is one.
func Remove(dir string) error {
	if err := os.Remove(Path(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
