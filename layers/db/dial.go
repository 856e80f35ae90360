package db

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/procs"
)

// setUpTimeout is for connecting and for checking stubs.
const setUpTimeout = 30 * time.Second

// errUnreplicated is the error for a commit that returned without the standby's confirmation.
var errUnreplicated = errors.New("the commit's wait for the synchronous standby was cancelled")

var errFormerPrimary = errors.New("the only database that takes writes is a former primary, which a failover has left behind")

// A dialer opens the layer's connections. It is read-only, so all may share it.
type dialer struct {
	config *pgx.ConnConfig
	stubs  []Stubs
}

// newDialer returns a dialer whose sockets all close when life ends. Left to
// itself, pgx would spend 15 s on saying goodbye to a frozen database.
func newDialer(life context.Context, config Config) (*dialer, error) {
	parsed, err := pgdial.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	if config.Name != "" {
		parsed.RuntimeParams["application_name"] = config.Name
	}
	// Workers keep their own prepared statements, so pgx's caches would be nearly empty. It allocates them whole.
	parsed.StatementCacheCapacity, parsed.DescriptionCacheCapacity = min(parsed.StatementCacheCapacity, 32), min(parsed.DescriptionCacheCapacity, 32)
	parsed.ValidateConnect = pgdial.Writable
	// A cancel request ends a commit's wait for the standby, and the commit then
	// reports success with only this warning.
	parsed.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Routine == "SyncRepWaitForLSN" {
			conn.CustomData()[unreplicatedKey] = true
		}
	}
	parsed.DialFunc = dialWithin(life, parsed.DialFunc)
	return &dialer{config: parsed, stubs: append([]Stubs{{Verify: procs.Verify}}, config.Stubs...)}, nil
}

// dialWithin returns a dial function whose sockets all close when life ends.
func dialWithin(life context.Context, dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: conn, release: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
}

const unreplicatedKey = "lamina: unreplicated"

// unreplicated reports whether a commit on conn has returned without the standby's confirmation.
func unreplicated(conn *pgx.Conn) bool { return conn.PgConn().CustomData()[unreplicatedKey] != nil }

// A socket is closed by its user or by the end of the layer, whichever is first.
type socket struct {
	net.Conn
	release func() bool
}

func (s *socket) Close() error {
	s.release()
	return s.Conn.Close()
}

// findPrimary connects to the host that takes writes. Among several hosts, it skips one whose timeline
// is earlier than the given one, because that is a former primary which has come back. But it accepts
// such a host if it is the only one, or if all the others are standbys, because the database must then
// have been restored or upgraded.
func (d *dialer) findPrimary(ctx context.Context, timeline int64) (*pgx.Conn, error) {
	if timeline == 0 {
		return pgdial.ConnectPrimary(ctx, d.config)
	}
	config := d.config.Copy()
	if len(pgdial.Hosts(config)) > 1 && timeline > 1 {
		config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
			if err := pgdial.Writable(ctx, conn); err != nil {
				return err
			}
			sql, _ := procs.IsFormerPrimary{}.SQL()
			result := conn.ExecParams(ctx, sql, [][]byte{strconv.AppendInt(nil, timeline, 10)}, nil, nil, nil).Read()
			if result.Err == nil && string(result.Rows[0][0]) == "t" {
				return errFormerPrimary
			}
			return result.Err
		}
	}
	conn, err := pgdial.Connect(ctx, config)
	if errors.Is(err, errFormerPrimary) && pgdial.OthersAreStandbys(ctx, d.config) {
		return pgdial.Connect(ctx, d.config)
	}
	return conn, err
}

// verify reports whether the database can be reached, and has what the stubs call.
func (d *dialer) verify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	conn, err := d.findPrimary(ctx, 0)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	if err := pgdial.Check(ctx, conn); err != nil {
		return err
	}
	var mismatches []error
	for _, stubs := range d.stubs {
		if stubs.Verify != nil {
			mismatches = append(mismatches, stubs.Verify(ctx, conn))
		}
	}
	if err := errors.Join(mismatches...); err != nil {
		return fmt.Errorf("checking the stubs (are all migrations applied?): %w", err)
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
