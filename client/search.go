package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// The pause before each round of attempts is random, so that the players of a
	// server that died do not return all at once. Its ceiling doubles.
	firstPause = 200 * time.Millisecond
	lastPause  = 5 * time.Second

	// maxRedirects is how many redirects one LOGIN, or one round, follows.
	maxRedirects = 8
)

// finalCodes are the refusals that trying again would only repeat.
var finalCodes = []string{
	packets.Replaced, packets.Kicked, packets.Banned, packets.LoggedOut, packets.BadCredentials,
	packets.VersionMismatch, packets.BadRequest, packets.FrameTooLarge,
}

// A redirect ends a connection in favour of one of these addresses.
type redirect []string

func (r redirect) Error() string { return "redirected to " + strings.Join(r, ", ") }

func final(err error) bool {
	_, isFault := errors.AsType[fault](err)
	return isFault || slices.Contains(finalCodes, packets.CodeOf(err))
}

func (c *Client) mayReconnect(cause error) bool {
	if c.options.NoReconnect || c.life.Err() != nil || final(cause) {
		return false
	}
	// A LOGIN may have succeeded unseen. Sending it again would start a second
	// login, in which the requests behind it would take effect a second time.
	_, redirected := errors.AsType[redirect](cause)
	return redirected || c.token != nil
}

// reconnect goes round the known servers, until one takes the client or refuses
// it for good. old is the connection that has ended with cause.
func (c *Client) reconnect(old *connection, cause error) (*arrival, error) {
	trying, cancel := context.WithTimeout(c.life, c.options.ReconnectFor)
	defer cancel()
	offered, redirected := errors.AsType[redirect](cause)
	gone := errors.Is(cause, errSilent) || packets.CodeOf(cause) == packets.ShuttingDown
	for ceiling, again := firstPause, false; ; ceiling, again = min(2*ceiling, lastPause), true {
		if again || !redirected {
			select {
			case <-time.After(rand.N(ceiling)):
			case <-trying.Done():
				return nil, cmp.Or(c.life.Err(), fmt.Errorf("could not reconnect within %v: %w", c.options.ReconnectFor, cause))
			}
		}
		groups := append([][]string{offered}, c.known(old, gone)...)
		a, err := c.round(trying, groups, func(conn *connection) (*arrival, error) { return c.enter(conn, again) })
		switch {
		case err == nil || final(err):
			return a, err
		case trying.Err() == nil: // if time has run out, the earlier cause says more
			cause = err
		}
		offered = nil // their places are not held for long; the old server will offer others
	}
}

// known returns where to look for a server, in groups of falling preference. The
// last server comes first unless it seems gone: it alone has the missed pushes.
func (c *Client) known(old *connection, gone bool) [][]string {
	open, rest := c.directory.listed(old.serverID)
	groups := [][]string{{old.addr}, open}
	if gone {
		slices.Reverse(groups)
	}
	for _, addr := range slices.Concat(c.seeds, rest) {
		groups = append(groups, []string{addr})
	}
	return groups
}

// round tries each address at most once, group by group, and the best of a group
// first. A redirect puts its addresses before the rest.
func (c *Client) round(ctx context.Context, groups [][]string, enter func(*connection) (*arrival, error)) (*arrival, error) {
	var (
		tried     []string
		next      []candidate
		redirects int
		failure   error = packets.Errorf(packets.Unavailable, "there is no server to try")
	)
	for ctx.Err() == nil && len(next)+len(groups) > 0 {
		if len(next) == 0 {
			untried := slices.DeleteFunc(slices.Clone(groups[0]), func(addr string) bool { return slices.Contains(tried, addr) })
			groups = groups[1:]
			if len(untried) > maxProbes {
				untried, groups = untried[:maxProbes], slices.Concat([][]string{untried[maxProbes:]}, groups)
			}
			next = c.rank(ctx, untried)
			continue
		}
		best := next[0]
		tried, next = append(tried, best.addr), next[1:]
		a, err := c.try(ctx, best, enter)
		if err == nil {
			a.others = addrsOf(next)
			return a, nil
		}
		failure = err
		if final(err) {
			break
		}
		if offered, ok := errors.AsType[redirect](err); ok && redirects < maxRedirects {
			redirects++
			groups, next = slices.Concat([][]string{offered, addrsOf(next)}, groups), nil
		}
	}
	if len(next) > 0 && next[0].conn != nil {
		next[0].conn.close(ErrClosed)
	}
	return nil, failure
}

func addrsOf(candidates []candidate) (addrs []string) {
	for _, one := range candidates {
		if one.err == nil {
			addrs = append(addrs, one.addr)
		}
	}
	return addrs
}

func (c *Client) try(ctx context.Context, server candidate, enter func(*connection) (*arrival, error)) (*arrival, error) {
	conn, err := server.conn, server.err
	if conn == nil && err == nil {
		conn, err = c.greet(ctx, server.addr)
	}
	if err != nil {
		return nil, err
	}
	a, err := enter(conn)
	if err != nil {
		conn.close(err)
	}
	return a, err
}
