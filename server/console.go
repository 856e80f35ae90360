package server

import (
	"context"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/layers/user"
)

// export gives the console its functions.
func (srv *server) export(c *console.Console) {
	srv.commands.Export(c)
}

// act does something in the user layer, and reports whether it was done.
func act(ctx context.Context, srv *server, fn func(*user.Turn) error) (bool, error) {
	return user.Do(ctx, srv.layer, func(t *user.Turn) (bool, error) {
		err := fn(t)
		return err == nil, err
	})
}
