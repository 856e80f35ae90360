package loadtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

// All tests share one `lamina dev` with two servers.
var (
	binary  string
	cluster devcluster.Cluster
)

func TestMain(m *testing.M) {
	if err := runWithCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCluster(m *testing.M) error {
	atStart := goleak.IgnoreCurrent() // Importing gnet starts goroutines.
	dir, err := os.MkdirTemp("", "lamina-loadtest-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// Under root, PostgreSQL runs as another user, who must reach its data.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	binary = filepath.Join(dir, "lamina.exe") // Windows needs the suffix, and others do not mind it
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/lamina").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	running, err := devcluster.Start(ctx, devcluster.Options{Binary: binary, Dir: dir})
	if err != nil {
		return err
	}
	cluster = running.Cluster
	m.Run() // the test binary takes its exit status from this
	return errors.Join(running.Stop(), goleak.Find(atStart))
}
