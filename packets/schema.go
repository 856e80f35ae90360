package packets

import (
	"embed"
	"io/fs"
)

//go:embed pb/*.proto
var schema embed.FS

// Schema returns the framework's .proto files. A game's schema imports the one
// named NAME as "lamina/NAME".
func Schema() fs.FS {
	files, err := fs.Sub(schema, "pb")
	if err != nil {
		panic(err) // Sub fails only on a malformed name
	}
	return files
}
