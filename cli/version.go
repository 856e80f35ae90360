package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

const modulePath = "github.com/lamina-mmo/lamina"

// release is set by the linker in the archives of `make dist`.
var release string

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("lamina %s %s %s/%s\n", frameworkVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// frameworkVersion finds this module in the build, where a game's binary has it
// as a dependency.
func frameworkVersion() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == modulePath {
				return module.Version
			}
		}
	}
	return "(unknown)"
}
