package project

import (
	"context"

	"github.com/lamina-mmo/lamina/packets/packetgen"
)

// packets generates the Go of one folder, or removes it if the folder has no .proto file left.
func (g *Generator) packets(ctx context.Context, schemas *packetFolders, dir string) error {
	if err := g.checkPackets(ctx, schemas, dir); err != nil {
		return err
	}
	if !holds(dir, ".proto") {
		return g.sync(dir, nil, packetSuffix)
	}
	files, err := packetgen.Generate(dir)
	if err != nil {
		return err
	}
	return g.sync(dir, files, packetSuffix)
}
