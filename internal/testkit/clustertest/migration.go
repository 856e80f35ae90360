package clustertest

import (
	"io/fs"
	"testing/fstest"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// WithMigration returns a game's embedded migrations and routines, with one more migration at the end.
func WithMigration(files fs.FS, sql string) fs.FS {
	all := fstest.MapFS{"sql/9000_test.sql": {Data: []byte(sql)}}
	names, _ := sqlscript.UpFiles(files) // Embedded files can be read.
	for _, name := range names {
		data, _ := fs.ReadFile(files, name)
		all[name] = &fstest.MapFile{Data: data}
	}
	return all
}
