package dev

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/selfsigned"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// chosenByDev are the keys that --set cannot change, with the flag that does.
var chosenByDev = map[string]string{
	"server.id":            "--servers",
	"server.listen":        "--port",
	"server.listen_ws":     "--port",
	"server.listen_quic":   "--port",
	"server.admin":         "--port",
	"center.id":            "--centers",
	"center.listen":        "--port",
	"center.listen_routes": "--port",
	"center.peers":         "--centers",
	"center.admin":         "--port",
	"console.socket":       "--dir",
	"database.url":         "--database-url",
}

// pending stands in for required settings, so that the user's own can be checked
// before anything starts.
const pending = "postgres://pending"

// sharedSettings reads --config, the environment and --set. Only --set can choose the cluster link,
// and none of them can choose the database, so that settings meant for production do not lead dev there.
func sharedSettings(config string, sets []string, active int) (settings.Settings, error) {
	for _, set := range sets {
		key, _, _ := strings.Cut(set, "=")
		key = strings.TrimSpace(key)
		if flag, ok := chosenByDev[key]; ok {
			return settings.Settings{}, fmt.Errorf("--set: in dev, %s follows from %s", key, flag)
		}
	}
	standIns := []string{"database.url=" + pending, "cluster.secret=" + pending, "cluster.urls=" + pending, "cluster.external=false"}
	given, err := settings.Load(config, os.Environ(), slices.Concat(standIns, sets))
	if err != nil {
		return given, err
	}
	// dev has four defaults of its own.
	usual := settings.Default()
	if _, chosen := os.LookupEnv("LAMINA_PLACEMENT_MIN_ACTIVE"); !chosen && given.Placement.MinActive == usual.Placement.MinActive {
		standIns = append(standIns, fmt.Sprint("placement.min_active=", active))
	}
	if _, chosen := os.LookupEnv("LAMINA_LIMITS_EXEMPT"); !chosen && len(given.Limits.Exempt) == 0 {
		standIns = append(standIns, "limits.exempt=127.0.0.0/8,::1") // Robots all come from one address.
	}
	if _, chosen := os.LookupEnv("LAMINA_ROOMS_DRAIN_TIMEOUT"); !chosen && given.Rooms.DrainTimeout == usual.Rooms.DrainTimeout {
		standIns = append(standIns, "rooms.drain_timeout=0s") // Ctrl-C should not wait for a match.
	}
	if _, chosen := os.LookupEnv("LAMINA_WORLD_STORE_ZONES"); !chosen && given.World.StoreZones == usual.World.StoreZones {
		standIns = append(standIns, "world.store_zones=false") // A restart should show what the start functions spawn now.
	}
	return settings.Load(config, os.Environ(), append(standIns, sets...))
}

// reread returns the settings as the user's file has them now, with what dev has chosen at its start.
func (c *cluster) reread() (settings.Settings, error) {
	s, err := sharedSettings(c.Config, c.Set, c.Servers-c.Passive)
	s.Cluster, s.Admin.Token = c.shared.Cluster, c.shared.Admin.Token
	s.Database.URL, s.Database.Migrate = c.shared.Database.URL, false
	if s.Network.Certificate == "" && s.Network.Key == "" {
		s.Network.Certificate, s.Network.Key = c.shared.Network.Certificate, c.shared.Network.Key
	}
	return s, err
}

// joinSettings fills in how nodes find and trust one another, unless --set did.
func (c *cluster) joinSettings() (err error) {
	if slices.Contains(c.shared.Cluster.URLs, pending) {
		if c.shared.Cluster.External {
			return errors.New("--set cluster.external=true needs --set cluster.urls")
		}
		c.shared.Cluster.URLs = nil
		for i := range c.Centers {
			c.shared.Cluster.URLs = append(c.shared.Cluster.URLs, "nats://"+c.ports.link(i))
		}
	}
	if c.shared.Cluster.Secret == pending {
		c.shared.Cluster.Secret, err = keptSecret(filepath.Join(c.Dir, "cluster.secret"))
	}
	if err == nil && c.shared.Admin.Token == "" {
		c.shared.Admin.Token, err = keptSecret(filepath.Join(c.Dir, "admin.token"))
	}
	return err
}

// keptSecret returns the secret in a file, and makes one if there is none. So a secret lasts as long as the data.
func keptSecret(path string) (string, error) {
	fresh := rand.Text()
	if kept, err := os.ReadFile(path); err == nil && len(kept) == len(fresh) {
		return string(kept), nil
	}
	return fresh, launcher.WritePrivate(path, []byte(fresh))
}

func (c *cluster) centerSettings(i int) (settings.Settings, devcluster.Node) {
	s := c.shared
	s.Center.ID = fmt.Sprintf("center-%d", i+1)
	s.Center.Listen = c.ports.link(i)
	s.Center.ListenRoutes, s.Center.Peers = c.ports.route(i), nil
	for peer := range c.Centers {
		if peer != i {
			s.Center.Peers = append(s.Center.Peers, c.ports.route(peer))
		}
	}
	s.Center.Admin = c.ports.centerAdmin(i)
	s.Console.Socket = filepath.Join(c.consoles, s.Center.ID+".sock")
	return s, devcluster.Node{ID: s.Center.ID, Admin: s.Center.Admin, Console: s.Console.Socket}
}

func (c *cluster) serverSettings(i int) (settings.Settings, devcluster.Node) {
	s := c.shared
	s.Server.ID = fmt.Sprintf("server-%d", i+1)
	s.Server.Listen = c.ports.server(i)
	s.Server.ListenWS = c.ports.serverWS(i)
	s.Server.ListenQUIC = c.ports.server(i)
	s.Server.ListenTLS = portAbove(s.Server.ListenTLS, i)
	s.Server.ListenWSS = portAbove(s.Server.ListenWSS, i)
	if i >= c.Servers-c.Passive {
		s.Server.Start = "passive"
	}
	s.Server.Admin = c.ports.serverAdmin(i)
	s.Console.Socket = filepath.Join(c.consoles, s.Server.ID+".sock")
	return s, entryOf(s)
}

func entryOf(s settings.Settings) devcluster.Node {
	return devcluster.Node{
		ID: s.Server.ID, Addr: s.Server.Listen, WS: "ws://" + s.Server.ListenWS + "/",
		QUIC: "quic://" + s.Server.ListenQUIC, Admin: s.Server.Admin, Console: s.Console.Socket,
	}
}

// keepCertificate gives the servers a self-signed certificate, unless the user chose one. QUIC needs it.
func (c *cluster) keepCertificate() (err error) {
	if network := &c.shared.Network; network.Certificate == "" && network.Key == "" {
		network.Certificate, network.Key, err = selfsigned.Keep(c.Dir)
		c.ca = network.Certificate
	}
	return err
}
