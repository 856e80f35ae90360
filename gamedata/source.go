package gamedata

import "io/fs"

// Source pairs a game's struct of tables with the files that the game was built with. It lets code that
// does not know the struct, such as a server, read the tables from those files or from newer ones.
type Source struct {
	files fs.FS
	read  func(fs.FS) (any, error)
}

// From returns the Source of the tables T. The files are usually an embed.FS of a data folder.
// From does not read them.
func From[T any](files fs.FS) *Source {
	return &Source{files: files, read: func(files fs.FS) (any, error) {
		tables, err := Read[T](files)
		if err != nil {
			return nil, err
		}
		return tables, nil
	}}
}

// Files returns the files that were given to [From].
func (s *Source) Files() fs.FS { return s.files }

// Read reads the tables from files, as the function [Read] does, and returns a *T.
func (s *Source) Read(files fs.FS) (any, error) { return s.read(files) }
