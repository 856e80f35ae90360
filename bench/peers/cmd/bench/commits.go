//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

const (
	pgbench   = "pgbench"
	hpPlayers = 1000

	makePlayers = `INSERT INTO lamina.players (name, name_key) SELECT 'p' || n, 'p' || n FROM generate_series(1, %d) n`
	// hpScript is what a request does, without Lamina's epoch check and receipt.
	hpScript = `\set player random(1, %d)
\set delta 2 * random(0, 1) - 1
SELECT game.update_hp(:player, :delta);
`
)

func (b *bench) commits(ctx context.Context) error {
	load := closed(hpPlayers, 1)
	ours, m, bare, err := b.besidePgbench(ctx, driver.HP, load, 4, fmt.Sprintf(hpScript, hpPlayers))
	if err != nil {
		return err
	}
	r := newRow("hp_updates_per_second", fmt.Sprintf("Committed HP updates of %d players", hpPlayers), "updates/s", pgbench)
	figures := m.figures(lap.PerSecond)
	figures[pgbench] = bare
	r.add(figures)
	r.Details["lamina CPU µs per update"] = m.total(lamina).cpuMicros()
	r.noteBusy(m)
	b.judge(r, r.Ratios[lamina].Median >= 2, "at least 2 times pgbench -c4")
	return b.profile("hp", ours, load)
}

// besidePgbench starts Lamina, and alternates laps of a load on it with runs of a script in pgbench, whose rates it returns.
func (b *bench) besidePgbench(ctx context.Context, protocol driver.Protocol, load load, clients int, script string) (ours *server, m match, bare []float64, err error) {
	url, err := b.bareDatabase(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	ours, err = b.startLamina(ctx, b.Lamina, setup{hpPlayers, protocol, false})
	if err != nil {
		return nil, nil, nil, err
	}
	if _, err := b.take(ours, load, b.Window/2); err != nil {
		return nil, nil, nil, err
	}
	m = match{}
	err = alternate(ctx, b.Rounds, 2, func(i int) error {
		if i == 0 {
			rate, err := b.pgbench(ctx, url, clients, script)
			bare = append(bare, rate)
			return err
		}
		t, err := b.take(ours, load, b.Window)
		m[lamina] = append(m[lamina], t)
		return err
	})
	return ours, m, bare, err
}

// bareDatabase gives pgbench players of its own, so that the driver can check
// every HP that Lamina reports.
func (b *bench) bareDatabase(ctx context.Context) (url string, err error) {
	b.started++
	if url, err = b.database.CreateDatabase(ctx, fmt.Sprint(pgbench, b.started)); err != nil {
		return "", err
	}
	if _, err := output(exec.CommandContext(ctx, b.Lamina, "migrate", "up", "--database-url", url)); err != nil {
		return "", err
	}
	_, err = output(exec.CommandContext(ctx, b.database.Bin("psql"), "-X", "-c", fmt.Sprintf(makePlayers, hpPlayers), url))
	return url, err
}

// pgbench returns the commits a second of some clients with prepared statements.
func (b *bench) pgbench(ctx context.Context, url string, clients int, script string) (rate float64, err error) {
	length := max(b.Window.Truncate(time.Second), time.Second) // pgbench takes whole seconds
	cmd := exec.CommandContext(ctx, b.database.Bin(pgbench),
		"-n", fmt.Sprint("-c", clients), fmt.Sprint("-j", min(clients, 2)), "-Mprepared", fmt.Sprint("-T", length.Seconds()), "-f-", url)
	cmd.Stdin = strings.NewReader(script)
	text, err := output(cmd)
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(text, "\ntps = ")
	if _, err := fmt.Sscan(figure, &rate); err != nil || rate == 0 {
		return 0, fmt.Errorf("pgbench gave no rate:\n%s", text)
	}
	return rate, nil
}

func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd.Path, err, text)
	}
	return string(text), nil
}
