package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/network/link"
	"github.com/lamina-mmo/lamina/layers/user"
)

const followPause = 500 * time.Millisecond

func (n *Node) startLink(context.Context) (err error) {
	s := n.settings.Cluster
	cfg := link.Config{ID: n.role.ID, Prefix: s.Prefix, Embedded: n.role.NATS, Secret: s.Secret, Credentials: s.Credentials, Log: n.log}
	if cfg.Embedded == nil {
		cfg.URLs = s.URLs
	}
	if cfg.TLS, err = ClusterTLS(s); err != nil {
		return err
	}
	if n.link, err = link.Start(cfg, n.messages, n.deliveries...); err == nil {
		n.OnClose(n.link.Stop)
	}
	return err
}

// ClusterTLS reads the cluster's authority and this node's certificate. It
// returns nil if the settings name neither.
func ClusterTLS(s settings.Cluster) (config *tls.Config, err error) {
	if s.CA != "" || s.Certificate != "" {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if s.CA != "" {
		text, err := os.ReadFile(s.CA)
		if err != nil {
			return nil, fmt.Errorf("cluster.ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("cluster.ca: %s holds no PEM certificate", s.CA)
		}
	}
	if s.Certificate != "" {
		pair, err := tls.LoadX509KeyPair(s.Certificate, s.Key)
		if err != nil {
			return nil, fmt.Errorf("cluster.certificate and cluster.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// followLeader has a game server try another NATS server when it has heard no
// leader for longer than a takeover lasts. With the database up there should be
// one, so this NATS server may be cut off from the rest.
func (n *Node) followLeader() {
	patience := n.settings.Center.Lease + 2*followPause
	var alone time.Duration
	builtin.Registry(n.shard).Every(followPause, func(*user.Turn) error {
		if s := n.shard.Stats(); s.Linked || !s.LinkUp || !n.database.Available() {
			alone = 0
		} else if alone += followPause; alone > patience {
			alone = 0
			n.link.Move()
		}
		return nil
	})
}
