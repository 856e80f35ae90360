package compat

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

func TestSettings(t *testing.T) {
	check(t, "settings.txt", listSettings(reflect.TypeFor[settings.Settings]()))

	type (
		before struct {
			Chat struct {
				Burst int `key:"burst"`
			} `key:"chat"`
		}
		renamed struct {
			Chat struct {
				Burst int `key:"bursts"`
			} `key:"chat"`
		}
		extended struct {
			Chat struct {
				Burst int `key:"burst"`
				Inbox int `key:"inbox"`
			} `key:"chat"`
		}
	)
	versions := map[string]any{"before": before{}, "renamed": renamed{}, "extended": extended{}}
	prove(t, "before", func(version string) []string { return listSettings(reflect.TypeOf(versions[version])) },
		edit{"before", "renamed", true}, edit{"before", "extended", false})
}

func listSettings(all reflect.Type) (facts []string) {
	for section := range all.Fields() {
		if !section.IsExported() {
			continue
		}
		for setting := range section.Type.Fields() {
			key := section.Tag.Get("key") + "." + setting.Tag.Get("key")
			facts = append(facts, key+" "+setting.Type.String())
			for choice := range strings.FieldsFuncSeq(setting.Tag.Get("oneof"), func(r rune) bool { return r == ',' }) {
				facts = append(facts, key+" may be "+choice)
			}
		}
	}
	return facts
}

var (
	commandRow = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)`)
	flagRow    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w\[\]-]+)`)
)

func TestCommands(t *testing.T) {
	t.Parallel()
	help := func(command string) string {
		cmd := exec.Command(os.Args[0], append(strings.Fields(command), "--help")...)
		cmd.Env = append(os.Environ(), commandVariable+"=1", "GORACE=atexit_sleep_ms=0")
		return string(must(cmd.Output()))
	}
	var facts []string
	_, commands, _ := strings.Cut(help(""), "Commands:")
	for _, row := range commandRow.FindAllStringSubmatch(commands, -1) {
		facts = append(facts, listFlags(row[1], help(row[1]))...)
	}
	check(t, "commands.txt", facts)

	prove(t, help("server"), func(help string) []string { return listFlags("server", help) },
		edit{"--config", "--file", true}, edit{"Flags:\n", "Flags:\n      --quiet\n", false})
}

func listFlags(command, help string) []string {
	facts := []string{command}
	for _, row := range flagRow.FindAllStringSubmatch(help, -1) {
		if facts = append(facts, command+" "+row[2]); row[1] != "" {
			facts = append(facts, command+" "+row[1])
		}
	}
	return facts
}

func TestLuaFunctions(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Servers: 1})
	help := c.Servers[0].Eval(t, "help()")
	check(t, "lua.txt", append(listFunctions("server", help), listFunctions("center", c.Center.Eval(t, "help()"))...))

	prove(t, help, func(help string) []string { return listFunctions("server", help) },
		edit{"flags.get(", "flags.read(", true},
		edit{"flags.get(name", "flags.get(name, fallback", true},
		edit{"flags.get(name", "flags.get(name, [fallback]", false})
}

var usageRow = regexp.MustCompile(`(?m)^([\w.]+)\(([^)]*)\)`)

func listFunctions(role, help string) (facts []string) {
	for _, row := range usageRow.FindAllStringSubmatch(help, -1) {
		most := len(strings.Fields(row[2]))
		for count := most - strings.Count(row[2], "["); count <= most; count++ {
			facts = append(facts, fmt.Sprintf("%s: %s takes %d", role, row[1], count))
		}
	}
	return facts
}

// Some metrics show only under load, so this reads the manual, which a test in e2e keeps equal to what is served.
func TestMetrics(t *testing.T) {
	manual := readFile("../../docs/reference/monitoring.md")
	check(t, "metrics.txt", listMetrics(manual))

	prove(t, manual, listMetrics,
		edit{"| `lamina_players_online`", "| `lamina_online`", true},
		edit{"| `lamina_players_online`", "| `lamina_new` | gauge |\n| `lamina_players_online`", false})
}

var (
	metricRow  = regexp.MustCompile("(?m)^\\| (`lamina_[^|]*) \\| (\\w+) ")
	metricName = regexp.MustCompile(`lamina_\w+`)
)

func listMetrics(manual string) (facts []string) {
	for _, row := range metricRow.FindAllStringSubmatch(manual, -1) {
		for _, name := range metricName.FindAllString(row[1], -1) {
			facts = append(facts, name+" "+row[2])
		}
	}
	return facts
}
