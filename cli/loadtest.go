package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/internal/selfsigned"
	"github.com/lamina-mmo/lamina/loadtest"
)

type loadtestCommand struct {
	Addr     []string      `required:"" placeholder:"HOST:PORT" help:"The game servers to spread the robots over."`
	Robots   int           `default:"5000" help:"How many robots play."`
	Duration time.Duration `default:"30s" help:"How long they play, once all have logged in."`
	Scenario string        `default:"standard" help:"How they play: standard, hostile (on loopback only), storm or world."`
	Admin    []string      `placeholder:"HOST:PORT" help:"Admin addresses of the members whose memory and CPU use to report."`
	CA       string        `name:"ca" placeholder:"FILE" help:"Trust the certificates in this PEM file, for tls://, quic:// and wss:// addresses."`
	JSON     string        `name:"json" placeholder:"FILE" help:"Also write the report to this file as JSON; - is standard output."`
}

func (c *loadtestCommand) Run(ctx context.Context) error {
	scenario, err := findScenario(c.Scenario, loadtest.Standard(), loadtest.Hostile(), loadtest.Storm(), loadtest.World(loadtest.WorldOptions{}))
	if err != nil {
		return err
	}
	if err := checkReportPath(c.JSON); err != nil {
		return err
	}
	options := loadtest.Options{
		Scenario: scenario, Robots: c.Robots, Duration: c.Duration,
		Addrs: trimEach(c.Addr), Admins: trimEach(c.Admin),
	}
	if c.CA != "" {
		if options.TLS, err = selfsigned.Trust(c.CA); err != nil {
			return fmt.Errorf("--ca: %w", err)
		}
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = os.Stderr
	}
	report, err := loadtest.Run(ctx, options)
	if err != nil {
		return err
	}
	if err := c.write(report); err != nil {
		return err
	}
	return report.Err()
}

func (c *loadtestCommand) write(report *loadtest.Report) error {
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	encoded = append(encoded, '\n')
	if c.JSON == "-" {
		fmt.Fprint(os.Stderr, report.Summary())
		_, err := os.Stdout.Write(encoded)
		return err
	}
	fmt.Print(report.Summary())
	if c.JSON == "" {
		return nil
	}
	return os.WriteFile(c.JSON, encoded, 0o644)
}

func findScenario(name string, known ...loadtest.Scenario) (loadtest.Scenario, error) {
	var names []string
	for _, scenario := range known {
		if scenario.Name == name {
			return scenario, nil
		}
		names = append(names, scenario.Name)
	}
	return loadtest.Scenario{}, fmt.Errorf("unknown scenario %q: choose from %s", name, strings.Join(names, ", "))
}

// checkReportPath finds a mistyped path before the run, not after it.
func checkReportPath(file string) error {
	if file == "" {
		return nil
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return fmt.Errorf("--json: %s is a folder", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return fmt.Errorf("--json: %w", err)
	}
	return nil
}

// trimEach allows a space after each comma of a list.
func trimEach(list []string) []string {
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}
