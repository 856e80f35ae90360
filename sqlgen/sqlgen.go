// Package sqlgen turns PostgreSQL functions and procedures into typed Go calls.
// [Load] applies a folder of SQL to a scratch database, and [Generate] reads any
// database's catalog and returns the code, which imports only the standard
// library, pgx and sqlgen/support. The package keeps no state, so any goroutine may
// call it; each call opens its own connection.
package sqlgen

import (
	"context"
	"errors"
	"fmt"
	"go/token"

	"github.com/lamina-mmo/lamina/internal/database/bodycheck"
	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/sqlgen/internal/catalog"
	"github.com/lamina-mmo/lamina/sqlgen/internal/existing"
	"github.com/lamina-mmo/lamina/sqlgen/internal/load"
	"github.com/lamina-mmo/lamina/sqlgen/internal/model"
)

// Options says what to generate.
type Options struct {
	// Package is the Go package's name.
	Package string
	// Schemas limits the stubs to these schemas. Empty means all but Lamina's own.
	Schemas []string
	// Nullable marks what an @nullable comment would, as ROUTINE.NAME or
	// TYPE.FIELD, with * for any text.
	Nullable []string
	// Existing has the files of the package as it was last generated, by name. Each
	// Go name in them stays with its SQL object, and is not given to another.
	Existing map[string][]byte
}

// Output is a generated package.
type Output struct {
	// Files maps each file's name, which ends in ".sql.go", to its content.
	Files map[string][]byte
	// Stubs counts the routines that got a stub.
	Stubs int
	// Warnings names each routine that could not be typed, with the reason,
	// and each mistake in a comment's tags.
	Warnings []string
}

// Load applies the SQL files under dir to the database at url. The database
// must be empty, and its server disposable: Load creates the roles that the SQL
// names. An error in the SQL starts with its file and line. An undefined or ambiguous
// name in a PL/pgSQL routine is such an error, unless the routine's comment has a line "@unchecked".
func Load(ctx context.Context, url, dir string) (warnings []string, err error) {
	loaded, err := load.Folder(ctx, url, dir)
	if err != nil {
		return loaded.Warnings, err
	}
	warnings, err = bodycheck.Run(ctx, url, loaded.Statements, loaded.LacksExtension)
	return append(loaded.Warnings, warnings...), err
}

// Generate returns the stubs of the database at url, and changes nothing in it.
func Generate(ctx context.Context, url string, options Options) (Output, error) {
	if !token.IsIdentifier(options.Package) || options.Package == "_" {
		return Output{}, fmt.Errorf("%q cannot be the name of a Go package", options.Package)
	}
	earlier, err := existing.Read(options.Existing)
	if err != nil {
		return Output{}, err
	}
	conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
	if err != nil {
		return Output{}, err
	}
	defer conn.Close(ctx)
	schema, err := catalog.Read(ctx, conn)
	if err != nil {
		return Output{}, err
	}
	var lost error // set if the connection fails during a check for ambiguity
	stubs, err := model.Build(schema, model.Options{
		Schemas:  options.Schemas,
		Nullable: options.Nullable,
		Existing: earlier,
		Ambiguous: func(query string) bool {
			const ambiguousFunction = "42725"
			_, err := conn.PgConn().Prepare(ctx, "", query, nil)
			if err != nil && (pgdial.Code(err) == "" || conn.IsClosed()) {
				lost = err
			}
			return pgdial.Code(err) == ambiguousFunction
		},
	})
	if err := errors.Join(err, lost); err != nil {
		return Output{}, err
	}
	files, err := render(options.Package, stubs)
	return Output{Files: files, Stubs: len(stubs.Stubs), Warnings: stubs.Warnings}, err
}
