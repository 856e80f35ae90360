package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/lamina-mmo/lamina/internal/testkit/generated"
)

func TestManualIsCurrent(t *testing.T) {
	var page strings.Builder
	for _, command := range kong.Must(&commands{}).Model.Children {
		if command.Hidden {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", command.Name, command.Help)
		if len(command.Positional)+len(command.Flags) > 0 {
			page.WriteString("\n| argument | default | meaning |\n|---|---|---|\n")
		}
		row := func(usage string, v *kong.Value) {
			initial := ""
			if v.Default != "" {
				initial = "`" + v.Default + "`"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", usage, initial, generated.Cell(v.Help))
		}
		for _, argument := range command.Positional {
			row(strings.ToUpper(argument.Name), argument)
		}
		for _, flag := range command.Flags {
			row(strings.TrimSpace("--"+flag.Name+" "+flag.PlaceHolder), flag.Value)
		}
	}
	generated.Check(t, "../docs/reference/commands.md", page.String())
}
