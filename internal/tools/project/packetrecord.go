package project

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lamina-mmo/lamina/internal/tools/packetrecord"
	"github.com/lamina-mmo/lamina/internal/tools/record"
	"github.com/lamina-mmo/lamina/packets/packetgen"
)

// packetFolders is the folders of a module that have a record of their packets. It lasts for one run.
type packetFolders struct {
	folders []*packetFolder
}

type packetFolder struct {
	dir string
	// sources is nil until the folder has been read, and problem is what was wrong with it.
	sources *packetrecord.Schema
	problem error
	// checked says that the record has been kept in this run, and verdict is how that ended.
	checked bool
	verdict error
}

func (p *packetFolders) add(dir string) { p.folders = append(p.folders, &packetFolder{dir: dir}) }

// find returns nil for a folder that has no record, such as the framework's or another module's.
func (p *packetFolders) find(dir string) *packetFolder {
	wanted, _ := os.Stat(dir) // A folder that is missing is the same as no other.
	for _, f := range p.folders {
		if info, err := os.Stat(f.dir); err == nil && os.SameFile(info, wanted) {
			return f
		}
	}
	return nil
}

// read returns as much of the folder's schema as can be known, and what is wrong with it.
func (f *packetFolder) read() (*packetrecord.Schema, error) {
	switch {
	case f.sources != nil:
	case holds(f.dir, ".proto"):
		files, ids, err := packetgen.Describe(f.dir)
		f.sources, f.problem = packetrecord.FromSources(files, ids), err
	default:
		f.sources = packetrecord.FromSources(nil, nil)
	}
	return f.sources, f.problem
}

func (f *packetFolder) recordPath() string { return filepath.Join(f.dir, packetrecord.FileName) }

// recorded returns what the folder's record on disk holds.
func (f *packetFolder) recorded(ctx context.Context) (*packetrecord.Schema, error) {
	lines, err := record.Lines(ctx, f.recordPath())
	if err != nil {
		return nil, err
	}
	schema, err := packetrecord.Parse(lines)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.recordPath(), err)
	}
	return schema, nil
}

// module returns what can be read of every folder, and the problems that may hide an id.
func (p *packetFolders) module(ctx context.Context) (m packetrecord.Module, _ error) {
	var failures []error
	for _, f := range p.folders {
		sources, err := f.read()
		m.Sources = append(m.Sources, sources)
		if !sources.HasPackets() { // The files do not even compile.
			failures = append(failures, err)
		}
		recorded, err := f.recorded(ctx)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		m.Records = append(m.Records, recorded)
	}
	return m, errors.Join(failures...)
}

// checkPackets keeps the record of a folder, once in a run. Nothing is generated from a folder for which it fails.
func (g *Generator) checkPackets(ctx context.Context, schemas *packetFolders, dir string) error {
	f := schemas.find(dir)
	if f == nil {
		return nil
	}
	if !f.checked {
		f.checked, f.verdict = true, g.keepPacketRecord(ctx, schemas, f)
	}
	return f.verdict
}

func (g *Generator) keepPacketRecord(ctx context.Context, schemas *packetFolders, f *packetFolder) error {
	module, _ := schemas.module(ctx) // Each folder reports its own problems.
	sources, err := f.read()
	if err != nil {
		return offerIDs(err, module)
	}
	reusesID := false
	err = g.keepRecord(ctx, record.Record{
		Path: f.recordPath(), About: "It says what shipped clients and running servers know of these packets, and which numbers are retired.",
		Compare: func(lines []string) (record.Comparison, error) {
			old, err := packetrecord.Parse(lines)
			if err != nil {
				return record.Comparison{}, err
			}
			result := packetrecord.Compare(old, sources, module)
			reusesID = reusesID || result.ReusesID
			return result.Comparison, nil
		},
	})
	if _, broken := errors.AsType[*record.BreakError](err); broken && reusesID {
		if id, ok := module.FreeIDs().Take(2); ok {
			return fmt.Errorf("%w\nThe next free id is %d, and a REQ also takes %d.", err, id, id+1) //nolint:revive,staticcheck // It follows whole sentences.
		}
	}
	return err
}
