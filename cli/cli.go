// Package cli is the lamina command as a library, so that a game's own binary
// has every subcommand. Each runs on the goroutine that called Main.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/server"
)

// commands lists the subcommands. A Run method may ask for a context.Context,
// the server.Game and the game's scenarios.
type commands struct {
	New      newCommand      `cmd:"" help:"Write a small working game, in a module of its own."`
	Dev      devCommand      `cmd:"" help:"Run a whole cluster on this machine."`
	Server   serverCommand   `cmd:"" help:"Run one game server."`
	Center   centerCommand   `cmd:"" help:"Run one center."`
	Console  consoleCommand  `cmd:"" help:"Run Lua on a live server: a prompt, one chunk or a script."`
	Loadtest loadtestCommand `cmd:"" help:"Play with robots against running servers, and check every answer."`
	Chaos    chaosCommand    `cmd:"" help:"Play with robots while a private cluster is broken, and audit the result."`
	Migrate  migrateCommand  `cmd:"" help:"Apply or list the database migrations."`
	Data     dataCommand     `cmd:"" help:"Check the game's tables, or a folder of new ones."`
	Gen      genCommand      `cmd:"" help:"Generate the packets and stubs of the project in this folder."`
	Sqlgen   sqlgenCommand   `cmd:"" help:"Turn PostgreSQL functions and procedures into typed Go calls."`
	Version  versionCommand  `cmd:"" help:"Print the version."`

	DevPrepare devPrepareCommand `cmd:"" hidden:""`
}

// Main runs the subcommand that the process's arguments name. If that fails, it
// prints the cause and exits with status 1.
//
// SIGINT or SIGTERM asks the subcommand to stop, and a later SIGINT ends the
// process at once.
//
// scenarios are the game's own, for `loadtest --scenario`.
func Main(game server.Game, scenarios ...loadtest.Scenario) {
	if err := run(game, scenarios, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "lamina:", oneLine(err))
		os.Exit(1)
	}
}

func run(game server.Game, scenarios []loadtest.Scenario, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() {
		// Wrappers such as timeout(1) deliver one signal twice, which is not insistence.
		time.AfterFunc(time.Second, func() { signal.Reset(os.Interrupt) })
	})

	parser, err := kong.New(&commands{},
		kong.Description("A server cluster for a persistent online game."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(game, scenarios))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	return command.Run()
}

// A listed error has a line for each mistake in a user's files, and is printed so.
type listed struct{ error }

// oneLine flattens joined errors, and pgx's list of the addresses that it tried.
func oneLine(err error) string {
	if _, ok := errors.AsType[listed](err); ok {
		return strings.TrimSpace(err.Error())
	}
	return strings.NewReplacer(":\n\t", ": ", ":\n", ": ", "\n\t", "; ", "\n", "; ").Replace(strings.TrimSpace(err.Error()))
}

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
