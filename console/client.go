package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

// answerTimeout bounds the wait for what a live console answers at once: the
// start of a session, a completion and a cancellation.
const answerTimeout = 5 * time.Second

var errConnectionLost = errors.New("lost the connection to the console")

// A Client is one session on another process's console, for one goroutine at a time.
type Client struct {
	// JSON makes each print, and the value of an expression, one line of JSON.
	JSON bool

	session remote
}

// Dial starts a session on the console that listens at path.
func Dial(path string) (*Client, error) {
	session, err := dial(path)
	if err != nil {
		return nil, fmt.Errorf("cannot reach a console at %s: %w", path, err)
	}
	return &Client{session: session}, nil
}

func dial(path string) (remote, error) {
	path, err := socketAddress(path)
	if err != nil {
		return remote{}, err
	}
	conn, err := net.DialTimeout("unix", path, answerTimeout)
	if err != nil {
		return remote{}, withoutAddress(err)
	}
	r := remote{newWire(conn)}
	_ = conn.SetReadDeadline(time.Now().Add(answerTimeout))
	if _, err := r.await(io.Discard); err != nil {
		r.Close()
		return remote{}, err
	}
	return r, nil
}

// Run runs a script, and writes what it prints to out. Errors give its name and
// line. Ending ctx stops the script, and keeps the session.
func (c *Client) Run(ctx context.Context, name, script string, out io.Writer) error {
	return c.session.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(script), JSON: c.JSON}, out)
}

// Eval is Run, except that code may also be an expression, whose value is printed.
func (c *Client) Eval(ctx context.Context, name, code string, out io.Writer) error {
	return c.session.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(code), Echo: true, JSON: c.JSON}, out)
}

// Call is [Console.Call] in the other process.
func (c *Client) Call(ctx context.Context, name string, args ...any) (any, error) {
	final, err := c.session.command(ctx, request{Call: name, Args: args}, io.Discard)
	return final.Result, err
}

// Prompt takes commands from the process's terminal until Ctrl-D, or until ctx ends.
func (c *Client) Prompt(ctx context.Context) error {
	return prompt(ctx, c.session, c.JSON, "Lua console. help() lists the functions; Ctrl-D leaves.", nil)
}

// Close ends the session.
func (c *Client) Close() { c.session.Close() }

// remote is the session at the other end of a wire.
type remote struct{ wire wire }

func (r remote) runChunk(ctx context.Context, chunk interp.Chunk, out io.Writer) error {
	if len(chunk.Code) > MaxScript {
		return fmt.Errorf("%s is over the limit of %d MiB for a script", chunk.Name, MaxScript>>20)
	}
	_, err := r.command(ctx, request{Run: &chunk}, out)
	return err
}

func (r remote) command(ctx context.Context, command request, out io.Writer) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	_ = r.wire.SetReadDeadline(time.Time{})
	if err := r.wire.send(command); err != nil {
		return reply{}, r.lost(err)
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		_ = r.wire.SetReadDeadline(time.Now().Add(answerTimeout))
		_ = r.wire.send(request{Cancel: true}) // if this fails, so does await
	})
	final, err := r.await(out)
	if !stop() {
		<-cancelled // or it could hit the next command
	}
	return final, err
}

func (r remote) complete(word string) []string {
	_ = r.wire.SetReadDeadline(time.Now().Add(answerTimeout))
	if r.wire.send(request{Complete: word}) != nil {
		return nil
	}
	final, _ := r.await(io.Discard) // the next command reports a lost connection
	return final.Names
}

func (r remote) Close() { _ = r.wire.Close() }

// await copies output to out until the final reply.
func (r remote) await(out io.Writer) (reply, error) {
	for {
		var next reply
		switch err := r.wire.receive(&next); {
		case err != nil:
			return reply{}, r.lost(err)
		case next.Error != nil:
			return reply{}, next.Error
		case next.Final:
			return next, nil
		}
		if _, err := out.Write(next.Output); err != nil {
			r.Close()
			return reply{}, fmt.Errorf("writing the output: %w", err)
		}
	}
}

// lost closes the wire, on which a late reply would be taken for the next one.
func (r remote) lost(cause error) error {
	r.Close()
	return fmt.Errorf("%w: %w", errConnectionLost, withoutAddress(cause))
}
