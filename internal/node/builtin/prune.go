package builtin

import (
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Prune calls a procedure that deletes a batch of rows, again and again while it reports that more are left.
func Prune(t *user.Turn, batch queue.Stub[bool]) (err error) {
	for more := true; more; {
		more, err = user.Await(t, batch)
	}
	return err
}
