package project

import (
	"context"
	"fmt"
	"io"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
)

// A scratch is a temporary PostgreSQL that starts when first needed.
type scratch struct {
	server    *postgres.Server
	err       error // from the one attempt to start it
	databases int
}

// database returns the URL of a new, empty database.
func (s *scratch) database(ctx context.Context, log io.Writer) (string, error) {
	if s.server == nil && s.err == nil {
		s.server, s.err = postgres.Start(ctx, postgres.Options{Notify: func(message string) { fmt.Fprintln(log, message) }})
	}
	if s.err != nil {
		return "", fmt.Errorf("start a scratch PostgreSQL: %w", s.err)
	}
	s.databases++
	return s.server.CreateDatabase(ctx, fmt.Sprint("scratch", s.databases))
}

func (s *scratch) stop() error {
	if s.server == nil {
		return nil
	}
	return s.server.Stop()
}
