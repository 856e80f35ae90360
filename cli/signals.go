package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// outliveTerminal is for a subcommand that has to clean up when it ends. It turns the
// closing of its terminal into an ordinary stop, unless nohup has asked to ignore that.
// It also keeps a write to a log pipe whose reader has gone from killing the process.
func outliveTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
