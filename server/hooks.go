package server

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/progress"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Running is a game server, as a game's hooks and their goroutines see it. Any goroutine may use it.
type Running struct {
	// ID is the server's id.
	ID string
	// Log writes to the server's log.
	Log zerolog.Logger

	first *user.Registry
}

// Do runs fn as a turn of no player on the server's first shard, and returns its error. See [user.Registry.Do].
func (s *Running) Do(ctx context.Context, fn func(*user.Turn) error) error {
	return s.first.Do(ctx, fn)
}

// AssembleHooks arranges for the game's OnStop, and returns what runs its OnStart once the shards run. It is for the framework.
func AssembleHooks(n *node.Node, first *engine.Shard, game Game, log zerolog.Logger) (start func(context.Context) error) {
	running := &Running{ID: first.NodeID(), Log: log, first: builtin.Registry(first)}
	var started atomic.Bool
	if game.OnStop != nil {
		var outcome atomic.Pointer[error]
		first.AfterPlayers(func(left time.Duration) {
			if !started.Load() {
				return
			}
			outcome.Store(new(errors.New("it did not return in time")))
			ctx, cancel := context.WithTimeout(context.Background(), left)
			defer cancel()
			outcome.Store(new(runHook(ctx, running, "OnStop", game.OnStop)))
		})
		n.AtExit(func() error {
			if err := outcome.Load(); err != nil && *err != nil {
				return fmt.Errorf("the game's OnStop: %w", *err)
			}
			return nil
		})
	}
	started.Store(game.OnStart == nil)
	if game.OnStart == nil {
		return func(context.Context) error { return nil }
	}
	release := first.HoldStart()
	return func(ctx context.Context) error {
		done := make(chan error, 1)
		go func() { done <- runHook(ctx, running, "OnStart", game.OnStart) }()
		select {
		case <-ctx.Done(): // A hook that ignores ctx must not hold up the stop.
			return ctx.Err()
		case err := <-done:
			if err != nil {
				return fmt.Errorf("the game's OnStart: %w", err)
			}
		}
		started.Store(true)
		release()
		return nil
	}
}

// runHook turns a panic into an error, so that the server still stops cleanly.
func runHook(ctx context.Context, s *Running, name string, hook func(context.Context, *Running) error) (err error) {
	defer progress.Step(func(message string) { s.Log.Info().Msg(message) }, "running the game's "+name)()
	defer func() {
		if cause := recover(); cause != nil {
			s.Log.Error().Str("stack", string(debug.Stack())).Msgf("%s panicked", name)
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	return hook(ctx, s)
}
