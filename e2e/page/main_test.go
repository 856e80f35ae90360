// Package page tests the reference game's page, as `lamina dev` serves it, in Chromium.
package page

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

// commandVariable tells the test binary to be lamina, which saves building that.
const commandVariable = "PAGE_TEST_COMMAND"

var screenshots = flag.String("screenshots", "", "a folder to write screenshots to")

func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		cli.Main(game.New())
		return
	}
	m.Run()
}

func startDev(t *testing.T, flags ...string) devcluster.Cluster {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cluster, err := devcluster.Start(ctx, devcluster.Options{
		Binary: self, Dir: t.TempDir(), Flags: flags, Output: t.Output(),
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(os.Environ(), commandVariable+"=1") },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster.Cluster
}

func screenshot(tab *browsertest.Tab, name string) {
	if *screenshots != "" {
		tab.Screenshot(filepath.Join(*screenshots, name+".png"))
	}
}
