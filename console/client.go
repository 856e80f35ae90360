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

	wire wire
}

// Dial starts a session on the console that listens at path.
func Dial(path string) (*Client, error) {
	client, err := dial(path)
	if err != nil {
		return nil, fmt.Errorf("cannot reach a console at %s: %w", path, err)
	}
	return client, nil
}

func dial(path string) (*Client, error) {
	path, err := socketAddress(path)
	if err != nil {
		return nil, err
	}
	conn, err := net.DialTimeout("unix", path, answerTimeout)
	if err != nil {
		return nil, withoutAddress(err)
	}
	c := &Client{wire: newWire(conn)}
	_ = conn.SetReadDeadline(time.Now().Add(answerTimeout))
	if _, err := c.await(io.Discard); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Run runs a script, and writes what it prints to out. Errors give its name and
// line. Ending ctx stops the script, and keeps the session.
func (c *Client) Run(ctx context.Context, name, script string, out io.Writer) error {
	return c.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(script)}, out)
}

// Eval is Run, except that code may also be an expression, whose value is printed.
func (c *Client) Eval(ctx context.Context, name, code string, out io.Writer) error {
	return c.runChunk(ctx, interp.Chunk{Name: name, Code: []byte(code), Echo: true}, out)
}

// Call is [Console.Call] in the other process.
func (c *Client) Call(ctx context.Context, name string, args ...any) (any, error) {
	final, err := c.command(ctx, request{Call: name, Args: args}, io.Discard)
	return final.Result, err
}

// Prompt takes commands from the process's terminal until Ctrl-D, or until ctx ends.
func (c *Client) Prompt(ctx context.Context) error {
	return prompt(ctx, c, "Lua console. help() lists the functions; Ctrl-D leaves.", nil)
}

// Close ends the session.
func (c *Client) Close() { _ = c.wire.Close() }

func (c *Client) runChunk(ctx context.Context, chunk interp.Chunk, out io.Writer) error {
	if len(chunk.Code) > MaxScript {
		return fmt.Errorf("%s is over the limit of %d MiB for a script", chunk.Name, MaxScript>>20)
	}
	chunk.JSON = c.JSON
	_, err := c.command(ctx, request{Run: &chunk}, out)
	return err
}

func (c *Client) command(ctx context.Context, command request, out io.Writer) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	_ = c.wire.SetReadDeadline(time.Time{})
	if err := c.wire.send(command); err != nil {
		return reply{}, c.lost(err)
	}
	cancelled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		_ = c.wire.SetReadDeadline(time.Now().Add(answerTimeout))
		_ = c.wire.send(request{Cancel: true}) // if this fails, so does await
	})
	final, err := c.await(out)
	if !stop() {
		<-cancelled // Otherwise the Cancel could arrive late, and stop the next command.
	}
	return final, err
}

func (c *Client) complete(word string) []string {
	_ = c.wire.SetReadDeadline(time.Now().Add(answerTimeout))
	if c.wire.send(request{Complete: word}) != nil {
		return nil
	}
	final, _ := c.await(io.Discard) // the next command reports a lost connection
	return final.Names
}

// await copies output to out until the final reply.
func (c *Client) await(out io.Writer) (reply, error) {
	for {
		var next reply
		switch err := c.wire.receive(&next); {
		case err != nil:
			return reply{}, c.lost(err)
		case next.Error != nil:
			return reply{}, next.Error
		case next.Final:
			return next, nil
		}
		if _, err := out.Write(next.Output); err != nil {
			c.Close()
			return reply{}, fmt.Errorf("writing the output: %w", err)
		}
	}
}

// lost closes the connection, because a late reply on it would be taken for that of the next request.
func (c *Client) lost(cause error) error {
	c.Close()
	return fmt.Errorf("%w: %w", errConnectionLost, withoutAddress(cause))
}
