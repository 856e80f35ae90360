package cli

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/server"
)

type versionCommand struct{}

func (versionCommand) Run(game server.Game) error {
	text := fmt.Sprintf("lamina %s %s %s/%s\n", build.Framework(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if _, module := build.Main(); module != build.Module {
		text += fmt.Sprintf("%s %s\n", cmp.Or(game.Name, module), build.Name(game.Version))
	}
	_, err := fmt.Print(text)
	return err
}
