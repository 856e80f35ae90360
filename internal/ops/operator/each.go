package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/scripts"
	"github.com/lamina-mmo/lamina/layers/user"
)

// maxCarried bounds the code, the output and the value, so that each fits a message.
const maxCarried = 128 << 10

// An outcome is what one server made of a command.
type outcome struct {
	Server string
	Value  any
	Output *string
	Error  *string
}

// each runs code on all game servers side by side.
func (o *Operator) each(ctx context.Context, code string, asText *bool) ([]outcome, error) {
	who := console.CallerOf(ctx)
	switch {
	case strings.HasPrefix(who.Source, eachSource):
		return nil, errors.New("it cannot be used inside cluster.each")
	case len(code) > maxCarried:
		return nil, fmt.Errorf("the code is over the limit of %d KiB", maxCarried>>10)
	}
	servers, err := builtin.Do(ctx, o.shard, o.servers)
	if err != nil {
		return nil, err
	}
	// The servers get less time than this command has, so that it can still report their failures.
	deadline, _ := ctx.Deadline()
	left := time.Until(deadline)
	request := &clusterpb.GSGS_LUA_REQ{
		Code: code, Who: strings.ToValidUTF8(who.Who, "?"), Via: o.shard.NodeID(), TimeoutMs: (left * 7 / 10).Milliseconds(), AsText: asText != nil && *asText,
	}
	if who.Source == scripts.Source {
		request.Via += scripts.Relayed
	}
	acks, failures := builtin.DoEach(ctx, o.shard, servers, func(t *user.Turn, server string) (*clusterpb.GSGS_LUA_ACK, error) {
		return user.Ask(t, user.Server(server).Within(left*9/10), request)
	})
	outcomes := make([]outcome, len(servers))
	for i, server := range servers {
		outcomes[i] = outcomeOf(server.ID, acks[i], failures[i])
	}
	return outcomes, nil
}

// servers includes those that have lately died, so that they are named.
func (o *Operator) servers(t *user.Turn) ([]user.Member, error) {
	if self := o.shard.Cluster.Self(); self.Center && self.Term == 0 {
		return nil, errors.New("this center does not lead; use the leader's console, or a game server's")
	}
	return slices.DeleteFunc(user.Plan(t), func(m user.Member) bool { return m.Center }), nil
}

func outcomeOf(server string, ack *clusterpb.GSGS_LUA_ACK, err error) outcome {
	result := outcome{Server: server}
	if err != nil {
		result.Error = new("unreachable: " + err.Error())
		return result
	}
	if len(ack.Output) > 0 {
		result.Output = new(string(ack.Output))
	}
	if len(ack.Error) > 0 {
		result.Error = new(string(ack.Error))
	}
	_ = json.Unmarshal(ack.Value, &result.Value) // there may be none
	return result
}
