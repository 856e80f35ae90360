package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

const (
	maxSessions = 32
	acceptPause = 100 * time.Millisecond
)

// Listen serves the console on a Unix socket that only this user can open. It
// replaces a socket that nobody listens on, and refuses any other file.
//
// Closing the result ends every session, waits for them, and removes the socket.
func (c *Console) Listen(path string) (io.Closer, error) {
	socket, err := claim(path)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the console on %s: %w", path, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &listener{console: c, socket: socket, stop: stop, seats: make(chan struct{}, maxSessions)}
	l.running.Go(func() { l.accept(ctx) })
	return l, nil
}

func claim(path string) (net.Listener, error) {
	path, err := socketAddress(path)
	if err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	socket, err := listenPrivately(path)
	return socket, withoutAddress(err)
}

func removeStale(path string) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return errors.New("a file that is not a socket is in the way")
	}
	conn, err := net.DialTimeout("unix", path, answerTimeout)
	if err == nil {
		_ = conn.Close()
		return errors.New("another process is listening there")
	}
	if !errors.Is(err, errRefused) {
		return withoutAddress(err)
	}
	return os.Remove(path)
}

// withoutAddress drops the socket's path from an error, as the caller's message has it already.
func withoutAddress(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

type listener struct {
	console *Console
	socket  net.Listener
	stop    context.CancelFunc
	seats   chan struct{}
	running sync.WaitGroup
}

func (l *listener) Close() error {
	l.stop()
	err := l.socket.Close()
	l.running.Wait()
	return err
}

func (l *listener) accept(ctx context.Context) {
	for {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			l.console.config.Log.Debug().Err(err).Msg("cannot accept a console session")
			time.Sleep(acceptPause)
			continue
		}
		select {
		case l.seats <- struct{}{}:
			l.running.Go(func() {
				defer func() { <-l.seats }()
				l.serve(ctx, newWire(conn), Caller{Who: peer(conn), Source: "socket"})
			})
		default:
			refusal := &interp.Error{Message: fmt.Sprintf("it already has %d sessions", maxSessions)}
			_ = newWire(conn).send(reply{Final: true, Error: refusal})
			_ = conn.Close()
		}
	}
}

// serve reads requests while another goroutine answers them, so that a Cancel or
// a disconnect can stop the command that is running.
func (l *listener) serve(ctx context.Context, w wire, who Caller) {
	s := l.console.NewSession(who)
	defer s.Close()
	var answering sync.WaitGroup
	defer answering.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	l.running.Go(func() {
		<-ctx.Done()
		_ = w.Close()
	})
	if w.send(reply{Final: true}) != nil {
		return
	}
	cancel := func() {}
	for {
		var r request
		if w.receive(&r) != nil {
			return
		}
		cancel()
		if r.Cancel {
			continue
		}
		answering.Wait()
		command, stop := context.WithCancel(ctx)
		cancel = stop
		answering.Go(func() {
			defer stop()
			_ = w.send(answer(command, s, r, w)) // if the client is gone, receive fails too
		})
	}
}

func answer(ctx context.Context, s *Session, r request, w wire) reply {
	var err error
	switch {
	case r.Run != nil:
		err = s.runChunk(ctx, *r.Run, outputTo{w})
	case r.Call != "":
		var result any
		if result, err = s.console.Call(ctx, s.who, r.Call, r.Args...); err == nil {
			return reply{Final: true, Result: result}
		}
	default:
		return reply{Final: true, Names: s.complete(r.Complete)}
	}
	failure, isLua := errors.AsType[*interp.Error](err)
	if err != nil && !isLua {
		failure = &interp.Error{Message: err.Error()}
	}
	return reply{Final: true, Error: failure}
}

// outputTo sends what is written to it as replies.
type outputTo struct{ wire wire }

func (o outputTo) Write(p []byte) (int, error) {
	if err := o.wire.send(reply{Output: p}); err != nil {
		return 0, err
	}
	return len(p), nil
}
