package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	visitSource = "cluster.each from "
	maxVisits   = 4
	// A turn cannot wait on a channel, so it looks this often.
	visitPoll = 10 * time.Millisecond
)

var errTooMuchOutput = fmt.Errorf("stopped at the output limit of %d KiB", maxCarried>>10)

// visitors runs the commands that cluster.each sends to this server.
type visitors struct {
	console *console.Console
	visits  chan visit
}

type visit struct {
	request  *clusterpb.GSGS_LUA_REQ
	deadline time.Time
	done     chan *clusterpb.GSGS_LUA_ACK
}

func newVisitors(c *console.Console, shard *engine.Shard) *visitors {
	g := &visitors{console: c, visits: make(chan visit, maxVisits)}
	user.Serve(builtin.Registry(shard), g.receive)
	return g
}

func (g *visitors) receive(t *user.Turn, request *clusterpb.GSGS_LUA_REQ) (*clusterpb.GSGS_LUA_ACK, error) {
	timeout := time.Duration(request.TimeoutMs) * time.Millisecond
	v := visit{request, time.Now().Add(timeout), make(chan *clusterpb.GSGS_LUA_ACK, 1)}
	select {
	case g.visits <- v:
	default:
		return nil, packets.Errorf(packets.Busy, "the server is running too many such commands")
	}
	for giveUp := t.Now().Add(2 * timeout); t.Now().Before(giveUp); user.Sleep(t, visitPoll) {
		if len(v.done) > 0 {
			return <-v.done, nil
		}
	}
	return nil, packets.Errorf(packets.OutcomeUnknown, "the command did not end in time")
}

// run serves visits until ctx ends.
func (g *visitors) run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for range maxVisits {
		workers.Go(func() {
			for {
				select {
				case v := <-g.visits:
					v.done <- g.serve(ctx, v)
				case <-ctx.Done():
					return
				}
			}
		})
	}
}

func (g *visitors) serve(ctx context.Context, v visit) *clusterpb.GSGS_LUA_ACK {
	ctx, cancel := context.WithDeadlineCause(ctx, v.deadline,
		fmt.Errorf("timeout: stopped at the time limit of %v", time.Duration(v.request.TimeoutMs)*time.Millisecond))
	defer cancel()
	session := g.console.NewSession(console.Caller{Who: v.request.Who, Source: visitSource + v.request.Via})
	defer session.Close()

	var out carriedOutput
	var value any
	var err error
	if v.request.AsText {
		err = session.Eval(ctx, "code", v.request.Code, &out)
	} else {
		value, err = session.Value(ctx, "code", v.request.Code, &out)
	}
	ack := &clusterpb.GSGS_LUA_ACK{Output: out.text.Bytes()}
	if err == nil {
		ack.Value, err = carriedValue(value)
	}
	if err == nil && out.full {
		err = errTooMuchOutput
	}
	if err != nil {
		ack.Error = []byte(err.Error())
	}
	return ack
}

func carriedValue(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the value has no form in JSON: %w", err)
	case len(text) > maxCarried:
		return nil, fmt.Errorf("the value is over the limit of %d KiB", maxCarried>>10)
	}
	return text, nil
}

type carriedOutput struct {
	text bytes.Buffer
	full bool
}

func (o *carriedOutput) Write(p []byte) (int, error) {
	if o.full = o.full || o.text.Len()+len(p) > maxCarried; o.full {
		return 0, errTooMuchOutput
	}
	return o.text.Write(p)
}
