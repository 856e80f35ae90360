// Package build says which program is running. It holds no state, so any goroutine may call it.
package build

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
)

// Module is Lamina's module path.
const Module = "github.com/lamina-mmo/lamina"

// release is set by the linker in the archives of `make dist`.
var release string

// Framework returns the version of Lamina, which a game's binary has as a dependency.
func Framework() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == Module {
				return module.Version
			}
		}
	}
	return "(unknown)"
}

// Main returns the import path of this program's main package, and that of its module.
func Main() (pkg, module string) {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Path, info.Main.Path
	}
	return "", ""
}

// Name returns what tells this build from others: the version that the game states, if it does, and
// otherwise the tag or the commit that it was built from. A build from no commit, or from a tree with
// changes, gets a digest of the binary.
func Name(stated string) string {
	if stated != "" {
		return stated
	}
	info, ok := debug.ReadBuildInfo()
	switch {
	case ok && info.Main.Path == Module && release != "":
		return release
	case !ok || info.Main.Version == "" || info.Main.Version == "(devel)":
		return "dev+" + digest()
	case strings.HasSuffix(info.Main.Version, "+dirty"):
		return info.Main.Version + "." + digest()
	}
	return info.Main.Version
}

// digest hashes only the start of the binary, where Go puts an id that follows from all its content.
func digest() string {
	sum := sha256.New()
	if path, err := os.Executable(); err == nil {
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			_, _ = io.CopyN(sum, file, 64<<10) // A digest of less still names the build.
		}
	}
	return fmt.Sprintf("%.4x", sum.Sum(nil))
}
