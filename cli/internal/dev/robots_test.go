//go:build linux

package dev_test

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func TestRobotsWanderAndKeepTheirAccounts(t *testing.T) {
	url := pgtest.URL(t)
	options := devcluster.Options{Dir: t.TempDir(), Flags: []string{"--servers", "1", "--robots", "3", "--database-url", url}}
	for _, run := range []string{"first", "second"} {
		t.Run(run, func(t *testing.T) {
			cluster, _ := start(t, options)
			eventually(t, "three robots are in the world, and have left the spawn point", func() bool {
				return strings.Contains(page(cluster.Servers[0], "/metrics"), "\nlamina_world_avatars 3\n") &&
					execute(t, url, "SELECT FROM lamina.avatars WHERE (x, y) <> (48, 48)") == 3
			})
		})
	}
	if accounts := execute(t, url, "SELECT FROM lamina.players"); accounts != 3 {
		t.Errorf("there are %d accounts", accounts)
	}
}
