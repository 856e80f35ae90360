package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	eachSource = "cluster.each from "
	// maxRemote is how many commands of cluster.each run on a server at once. As many again may wait.
	maxRemote = 4
)

var errTooMuchOutput = fmt.Errorf("stopped at the output limit of %d KiB", maxCarried>>10)

// runRemote runs the Lua that cluster.each has sent to this server. It does not use [user.Offload],
// because console.timeout may be longer than user.offload_timeout.
func (o *Operator) runRemote(t *user.Turn, request *clusterpb.GSGS_LUA_REQ) (ack *clusterpb.GSGS_LUA_ACK, err error) {
	timeout := time.Duration(request.TimeoutMs) * time.Millisecond
	ctx, cancel := context.WithTimeoutCause(o.untilClose, timeout, fmt.Errorf("timeout: stopped at the time limit of %v", timeout))
	defer cancel()
	err = o.remote.Do(t, func() error {
		var ended user.Signal
		o.running.Go(func() {
			result := o.evaluate(ctx, request)
			_, _ = builtin.Do(o.untilClose, o.shard, func(*user.Turn) (any, error) { // if this fails, the wait runs out
				ack = result
				ended.Raise()
				return nil, nil
			})
		})
		if !ended.Wait(t, 2*timeout, func() bool { return ack != nil }) {
			return packets.Errorf(packets.OutcomeUnknown, "the command did not end in time")
		}
		return nil
	})
	return ack, err
}

func (o *Operator) evaluate(ctx context.Context, request *clusterpb.GSGS_LUA_REQ) *clusterpb.GSGS_LUA_ACK {
	session := o.Console.NewSession(console.Caller{Who: request.Who, Source: eachSource + request.Via})
	defer session.Close()

	var out carriedOutput
	var value any
	var err error
	if request.AsText {
		err = session.Eval(ctx, "code", request.Code, &out)
	} else {
		value, err = session.Value(ctx, "code", request.Code, &out)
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
	o.full = o.full || o.text.Len()+len(p) > maxCarried
	if o.full {
		return 0, errTooMuchOutput
	}
	return o.text.Write(p)
}
