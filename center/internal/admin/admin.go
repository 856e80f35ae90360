// Package admin is the center's web page for operators. It owns the history behind
// the charts, which one goroutine adds to; requests run on the admin port's goroutines.
//
// The page's files hold no data, and are open. All else needs admin.token as a
// header, which a browser never adds by itself: there is no cookie that another site could misuse.
package admin

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"sync"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
)

//go:embed web/dist
var built embed.FS

// A page is the admin page of one center.
type page struct {
	shard    *engine.Shard
	flags    *flags.Flags
	commands *commands.Commands
	console  *console.Console
	history  history
}

// Serve adds the page to a center's admin port, at /admin/. It is for package center.
func Serve(n *node.Node, shard *engine.Shard, f *flags.Flags, cmds *commands.Commands, c *console.Console, s settings.Settings) {
	if s.Admin.Token == "" {
		n.Handle("/admin/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, http.StatusForbidden, "the admin page is off, as admin.token is not set")
		}))
		return
	}
	p := &page{shard: shard, flags: f, commands: cmds, console: c}
	files, _ := fs.Sub(built, "web/dist") // it fails only for a malformed path
	routes := http.NewServeMux()
	routes.Handle("GET /admin/", http.StripPrefix("/admin/", http.FileServerFS(files)))
	routes.Handle("GET /admin/api/overview", withToken(n, p.overview))
	routes.Handle("POST /admin/api/call", withToken(n, p.call))
	n.Handle("/admin/", guard(routes, s.Admin.Hosts))
	n.Handle("GET /{$}", http.RedirectHandler("/admin/", http.StatusFound))

	ctx, stop := context.WithCancel(context.Background())
	var recording sync.WaitGroup
	recording.Go(func() { p.record(ctx) })
	n.OnClose(func() {
		stop()
		recording.Wait()
	})
}
