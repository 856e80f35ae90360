package db

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/procs"
)

const (
	connectTimeout = 5 * time.Second  // unless the connection string has its own
	setUpTimeout   = 30 * time.Second // for connecting, loading types and checking stubs
)

// A dialer opens the layer's connections. It is read-only, so all may share it.
type dialer struct {
	config *pgx.ConnConfig
	stubs  []Stubs
}

// newDialer returns a dialer whose sockets all close when life ends. Left to
// itself, pgx would spend 15 s on saying goodbye to a frozen database.
func newDialer(life context.Context, config Config) (*dialer, error) {
	parsed, err := pgx.ParseConfig(config.URL)
	if err != nil {
		// pgx quotes the string, and cannot find the password in a malformed one.
		return nil, errors.New("the connection string is not valid, or names a file that cannot be read; " +
			"it should look like postgres://user:password@host:5432/name")
	}
	if config.Name != "" {
		parsed.RuntimeParams["application_name"] = config.Name
	}
	if parsed.ConnectTimeout == 0 {
		parsed.ConnectTimeout = connectTimeout
	}
	dial := parsed.DialFunc
	parsed.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: conn, release: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
	framework := Stubs{RegisterTypes: procs.RegisterTypes, Verify: procs.Verify}
	return &dialer{config: parsed, stubs: append([]Stubs{framework}, config.Stubs...)}, nil
}

// A socket is closed by its user or by the end of the layer, whichever is first.
type socket struct {
	net.Conn
	release func() bool
}

func (s *socket) Close() error {
	s.release()
	return s.Conn.Close()
}

func (d *dialer) dial(ctx context.Context) (*pgx.Conn, error) {
	return pgx.ConnectConfig(ctx, d.config)
}

// verify reports whether the database can be reached, and has what the stubs call.
func (d *dialer) verify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	conn, err := d.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	var mismatches []error
	for _, stubs := range d.stubs {
		if stubs.Verify != nil {
			mismatches = append(mismatches, stubs.Verify(ctx, conn))
		}
	}
	if err := errors.Join(mismatches...); err != nil {
		return fmt.Errorf("checking the stubs (are all migrations applied?): %w", err)
	}
	return d.registerTypes(ctx, conn)
}

func (d *dialer) registerTypes(ctx context.Context, conn *pgx.Conn) error {
	for _, stubs := range d.stubs {
		if stubs.RegisterTypes == nil {
			continue
		}
		if err := stubs.RegisterTypes(ctx, conn); err != nil {
			return fmt.Errorf("loading the stubs' types: %w", err)
		}
	}
	return nil
}

// hangUp closes conn without waiting for the database. PostgreSQL rolls back
// whatever was open.
func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = conn.Close(ctx)
	_ = conn.PgConn().Conn().Close()
}
