package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/lamina-mmo/lamina/internal/base/duration"
	"github.com/lamina-mmo/lamina/internal/base/loadheap"
	"github.com/lamina-mmo/lamina/internal/base/selfsigned"
	"github.com/lamina-mmo/lamina/loadtest"
)

type loadtestCommand struct {
	Addr        []string      `required:"" placeholder:"HOST:PORT" help:"The game servers to spread the robots over. A scheme, such as tls:// or wss://, picks the transport."`
	CA          string        `name:"ca" placeholder:"FILE" help:"Trust the certificates in this PEM file, in place of the system's."`
	Robots      int           `default:"5000" help:"How many robots play."`
	Duration    time.Duration `default:"30s" help:"How long they play, once all have logged in and any ramp is over."`
	Ramp        time.Duration `placeholder:"TIME" help:"First go from no robot playing to all, over this time."`
	Stages      []string      `placeholder:"TIME:ROBOTS" help:"In place of --robots, --duration and --ramp: reach each number of playing robots over its time, as in 10s:500,1m:500,10s:0."`
	Pace        float64       `default:"1" placeholder:"FACTOR" help:"Multiply the time between turns, and between world messages: 4 gives a quarter of the requests."`
	Source      []string      `placeholder:"IP" help:"Addresses of this machine to connect from, such as 127.0.0.2."`
	Process     string        `placeholder:"K/N" help:"This is the Kth of N processes with the same flags. They begin to play together, and take turns at world chat."`
	Scenario    string        `placeholder:"NAME" xor:"play" help:"How they play: standard (the default), hostile (on loopback only), storm, or one of the game's own, which comes before any of these."`
	Script      string        `placeholder:"FILE" xor:"play" help:"Play this Lua script."`
	Threshold   []string      `placeholder:"RULE" help:"Fail unless this holds, such as 'p99<50ms', 'update_hp.p99<100ms' or 'rss<250MB'. May be repeated."`
	DatabaseURL string        `placeholder:"URL" help:"After the play, check the servers' database with the scenario's Invariants."`
	Admin       []string      `placeholder:"HOST:PORT" help:"Admin addresses of the nodes whose memory and CPU use to report."`
	AdminToken  string        `placeholder:"TOKEN" env:"LAMINA_ADMIN_TOKEN" help:"Their admin.token, which they ask for beyond loopback."`
	JSON        string        `name:"json" placeholder:"FILE" help:"Also write the report to this file as JSON; - is standard output."`
	HTML        string        `name:"html" placeholder:"FILE" help:"Also write the report to this file as a page with charts."`
}

func (c *loadtestCommand) Run(ctx context.Context, line *kong.Context, own []loadtest.Scenario) error {
	options, err := c.options(line, own)
	if err = cmp.Or(err, c.checkReportPaths()); err != nil {
		return err
	}
	loadheap.Prepare(options.Robots)
	report, err := loadtest.Run(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(c.write(report), c.writeHTML(report), report.Err())
}

func (c *loadtestCommand) options(line *kong.Context, own []loadtest.Scenario) (options loadtest.Options, err error) {
	options = loadtest.Options{
		Robots: c.Robots, Duration: c.Duration, Pace: c.Pace, Thresholds: c.Threshold,
		Addrs: trimEach(c.Addr), Admins: trimEach(c.Admin), AdminToken: c.AdminToken, DatabaseURL: c.DatabaseURL,
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = os.Stderr
	}
	if options.Scenario, err = c.scenario(own); err != nil {
		return options, err
	}
	if c.CA != "" {
		if options.TLS, err = selfsigned.Trust(c.CA); err != nil {
			return options, fmt.Errorf("--ca: %w", err)
		}
	}
	err = cmp.Or(c.shape(line, &options), c.share(&options))
	return options, err
}

// share applies --source and --process.
func (c *loadtestCommand) share(options *loadtest.Options) error {
	for _, text := range trimEach(c.Source) {
		source, err := netip.ParseAddr(text)
		if err != nil {
			return fmt.Errorf("--source: %q is not an IP address without a port, such as 127.0.0.2", text)
		}
		options.Sources = append(options.Sources, source)
	}
	if c.Process == "" {
		return nil
	}
	k, n, _ := strings.Cut(c.Process, "/")
	number, numberErr := strconv.Atoi(k)
	of, ofErr := strconv.Atoi(n)
	if numberErr != nil || ofErr != nil || of < 1 {
		return fmt.Errorf("--process: %q is not this process's number and the number of processes, such as 2/4", c.Process)
	}
	options.Process = loadtest.Process{Number: number, Of: of}
	return nil
}

// scenario prefers the game's own to a built-in one of the same name.
func (c *loadtestCommand) scenario(own []loadtest.Scenario) (loadtest.Scenario, error) {
	if c.Script != "" {
		source, err := os.ReadFile(c.Script)
		if err != nil {
			return loadtest.Scenario{}, fmt.Errorf("--script: %w", err)
		}
		return loadtest.Script(filepath.Base(c.Script), source)
	}
	var names []string
	for _, scenario := range slices.Concat(own, []loadtest.Scenario{loadtest.Standard(), loadtest.Hostile(), loadtest.Storm()}) {
		if scenario.Name == cmp.Or(c.Scenario, "standard") {
			return scenario, nil
		}
		if !slices.Contains(names, scenario.Name) {
			names = append(names, scenario.Name)
		}
	}
	return loadtest.Scenario{}, fmt.Errorf("unknown scenario %q: choose from %s", c.Scenario, strings.Join(names, ", "))
}

// shape applies --ramp or --stages.
func (c *loadtestCommand) shape(line *kong.Context, options *loadtest.Options) error {
	switch {
	case c.Ramp < 0 || c.Duration < 0:
		return errors.New("--ramp and --duration cannot be negative")
	case c.Pace == 0:
		return errors.New("--pace cannot be 0: it multiplies the time between turns")
	case len(c.Stages) > 0 && given(line, "robots", "duration", "ramp"):
		return errors.New("--stages sets the robots and the duration, so leave out --robots, --duration and --ramp")
	case len(c.Stages) > 0:
		options.Robots, options.Duration = 0, 0
	case c.Ramp > 0:
		options.Stages, options.Duration = []loadtest.Stage{{Duration: c.Ramp, Robots: c.Robots}}, c.Ramp+c.Duration
	}
	for _, text := range trimEach(c.Stages) {
		lengthText, count, _ := strings.Cut(text, ":")
		length, lengthErr := duration.Parse(lengthText)
		robots, countErr := strconv.Atoi(count)
		if lengthErr != nil || countErr != nil || length < 0 || robots < 0 {
			return fmt.Errorf("--stages: %q is not a time and a number of robots, such as 30s:1000", text)
		}
		options.Stages = append(options.Stages, loadtest.Stage{Duration: length, Robots: robots})
		options.Robots, options.Duration = max(options.Robots, robots), options.Duration+length
	}
	return nil
}

// given reports whether any of the flags is on the command line.
func given(line *kong.Context, flags ...string) bool {
	return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && slices.Contains(flags, p.Flag.Name) })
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

func (c *loadtestCommand) writeHTML(report *loadtest.Report) error {
	if c.HTML == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(c.HTML, page.Bytes(), 0o644)
}

// checkReportPaths finds a mistyped path before the run, not after it.
func (c *loadtestCommand) checkReportPaths() error {
	if c.HTML == "-" || c.HTML != "" && filepath.Clean(c.HTML) == filepath.Clean(c.JSON) {
		return errors.New("--html needs a file of its own")
	}
	return cmp.Or(checkReportPath("--json", c.JSON), checkReportPath("--html", c.HTML))
}

func checkReportPath(flag, file string) error {
	if file == "" {
		return nil
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return fmt.Errorf("%s: %s is a folder", flag, file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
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
