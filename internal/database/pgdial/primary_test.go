package pgdial_test

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A lossyConn loses the question for the timeline, as a link that has fallen silent does.
type lossyConn struct{ net.Conn }

func (c lossyConn) Write(b []byte) (int, error) {
	if bytes.Contains(b, []byte("pg_walfile_name")) {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func TestTheSearchForThePrimaryGivesUpOnALinkThatFallsSilent(t *testing.T) {
	config, err := pgdial.Parse(pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return lossyConn{conn}, err
	}
	config.ConnectTimeout = 2 * time.Second
	config.Fallbacks = []*pgconn.FallbackConfig{{Host: t.TempDir(), Port: config.Port}} // a second host, which is down
	if _, err := pgdial.ConnectPrimary(t.Context(), config); err == nil || !pgdial.Passing(err) {
		t.Errorf("the search has ended with %v, and should have asked for a retry", err)
	}
}
