package server

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/user"
)

// liveKeys are the settings that can change while a server runs. The idle timeout
// is not among them, as clients have been told a heartbeat that depends on it.
var liveKeys = []string{
	"server.capacity", "limits.connections", "limits.connections_per_address",
	"limits.requests_per_second", "limits.bytes_per_second", "limits.frame_bytes", "limits.backlog_bytes",
	"limits.buffer_bytes", "limits.mailbox", "limits.handshake_timeout", "limits.login_timeout",
}

// liveLimits lets the console change this server's limits, until it stops.
type liveLimits struct {
	edge    *network.Layer
	log     zerolog.Logger
	started settings.Settings
	now     settings.Settings // belongs to the loop
}

func exportLimits(export operator.Export, edge *network.Layer, s settings.Settings, log zerolog.Logger) {
	limits := &liveLimits{edge: edge, log: log, started: s, now: s}
	export("limits.list", "", "Lists this server's limits that can be changed while it runs.", limits.list)
	export("limits.set", "key, value", "Changes a limit on this server, until it stops.", limits.set)
}

type limitRow struct {
	Key     string
	Value   any
	AtStart any
}

func (l *liveLimits) row(key string) limitRow {
	return limitRow{key, settings.Value(l.now, key), settings.Value(l.started, key)}
}

func (l *liveLimits) list(*user.Turn) (rows []limitRow) {
	for _, key := range liveKeys {
		rows = append(rows, l.row(key))
	}
	return rows
}

func (l *liveLimits) set(t *user.Turn, name string, value any) (limitRow, error) {
	key, err := liveKey(name)
	if err != nil {
		return limitRow{}, err
	}
	text := fmt.Sprint(value)
	if number, ok := value.(float64); ok {
		text = strconv.FormatFloat(number, 'f', -1, 64) // never 1e+06
	}
	s, err := settings.Change(l.now, "the console", key, text)
	if err == nil {
		err = l.apply(t, s)
	}
	if err != nil {
		return limitRow{}, err
	}
	l.log.Info().Str("key", key).Str("value", text).Msg("changed a limit")
	return l.row(key), nil
}

func (l *liveLimits) apply(t *user.Turn, s settings.Settings) error {
	config, err := configureEdge(Game{}, s, l.log)
	if err != nil {
		return err
	}
	if err := l.edge.SetLimits(config.Limits); err != nil {
		return err
	}
	l.now = s
	builtin.Turn(t).SetLimits(s.Server.Capacity, s.Limits.Mailbox, s.Limits.BytesPerSecond, s.Limits.LoginTimeout)
	return nil
}

// liveKey returns the key that name is, with or without its section.
func liveKey(name string) (string, error) {
	nearest := settings.NearestKey(name, liveKeys)
	if _, bare, _ := strings.Cut(nearest, "."); name != nearest && name != bare {
		return "", fmt.Errorf("%q is no limit that can be changed while the server runs; the nearest is %s", name, nearest)
	}
	return nearest, nil
}
