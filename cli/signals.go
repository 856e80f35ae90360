package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// outliveTerminal is for a subcommand that has to clean up when it ends. It turns SIGHUP, which a
// closing terminal sends, into an ordinary stop, unless the process runs under nohup. It also keeps
// the process alive if it writes to a log pipe whose reader has exited.
func outliveTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
