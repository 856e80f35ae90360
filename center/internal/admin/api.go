package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	maxCallBytes = 64 << 10
	maxWhoBytes  = 64
	// patience bounds the wait for a request's body, and for the user layer.
	patience = 5 * time.Second
)

// offered is the console functions that the page uses. The token opens no other.
var offered = []string{
	"players.find", "players.inspect", "players.bans", "players.kick", "players.ban", "players.unban",
	"cluster.drain", "cluster.activate", "flags.set", "audit.list",
}

// An overview is what the page asks for every few seconds. It is no command, or
// an open page would flood the audit log.
type overview struct {
	Center  string          `json:"center"`
	Plan    []commands.Node `json:"plan"`
	Flags   map[string]any  `json:"flags"`
	Samples []sample        `json:"samples"`
	SpanMs  int64           `json:"span_ms"` // how far back the history can go
}

func (p *page) overview(w http.ResponseWriter, r *http.Request) {
	after, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		refuse(w, http.StatusBadRequest, "after is the time of a sample, in milliseconds")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	o, err := builtin.Do(ctx, p.shard, func(t *user.Turn) (overview, error) {
		// The flags are as last read, so that the page does not wait for the database.
		return overview{Center: p.shard.NodeID(), Plan: commands.Plan(t), Flags: p.flags.All()}, nil
	})
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "the center's user layer does not answer: "+err.Error())
		return
	}
	o.Samples, o.SpanMs = p.history.after(after), (maxSamples * samplePause).Milliseconds()
	answer(w, http.StatusOK, o)
}

// A call is one console function with its arguments.
type call struct {
	Function string `json:"function"`
	Args     []any  `json:"args"`
	Who      string `json:"who"` // the name that the operator has given, for the audit log
}

func (p *page) call(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience))
	var c call
	switch err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCallBytes)).Decode(&c); {
	case err != nil:
		refuse(w, http.StatusBadRequest, fmt.Sprintf("a call is a JSON object of at most %d bytes: %v", maxCallBytes, err))
	case !slices.Contains(offered, c.Function):
		refuse(w, http.StatusForbidden, fmt.Sprintf("the admin page does not offer %.80q; use the console", c.Function))
	case len(c.Who) > maxWhoBytes || strings.ContainsFunc(c.Who, unicode.IsControl):
		refuse(w, http.StatusBadRequest, fmt.Sprintf("your name is at most %d bytes of text", maxWhoBytes))
	default:
		p.run(w, r, c)
	}
}

func (p *page) run(w http.ResponseWriter, r *http.Request, c call) {
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // the admin port is TCP
	caller := console.Caller{Who: cmp.Or(c.Who, "admin"), Source: "admin page from " + host}
	// A tab that closes must not leave a command half done; the console limits its time.
	result, err := p.console.Call(context.WithoutCancel(r.Context()), caller, c.Function, c.Args...)
	if err != nil {
		refuse(w, http.StatusUnprocessableEntity, err.Error())
		return
	}
	answer(w, http.StatusOK, map[string]any{"result": result})
}

func refuse(w http.ResponseWriter, status int, why string) {
	answer(w, status, map[string]string{"error": why})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails if the browser has gone
}
