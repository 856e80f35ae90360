package project

import "github.com/lamina-mmo/lamina/packets/packetgen"

func (g *Generator) packets(dir string) error {
	files, err := packetgen.Generate(dir)
	if err != nil {
		return err
	}
	return g.sync(dir, files, packetSuffix)
}
