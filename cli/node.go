package cli

import (
	"os"

	"github.com/lamina-mmo/lamina/internal/base/settings"
)

// nodeFlags are the flags that a game server and a center share.
type nodeFlags struct {
	Config string   `placeholder:"FILE" help:"A TOML file of settings."`
	Set    []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting, which overrides the file and LAMINA_* variables. Repeatable."`
}

func (f nodeFlags) load() (settings.Settings, error) {
	return settings.Load(f.Config, os.Environ(), f.Set)
}
