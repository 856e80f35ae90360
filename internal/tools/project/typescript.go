package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/packets/packetgen"
)

// TypeScript generates what a package.json asks for, as in
//
//	"lamina": {"client": "lamina", "packets": {"../pb": "src/pb"}}
//
// client is the folder for a copy of the client. Each key of packets is a folder
// of .proto files, and its value the folder to write.
func (g *Generator) TypeScript(ctx context.Context, manifest string) error {
	_, schemas, err := g.findTargets(filepath.Dir(manifest))
	if err != nil {
		return err
	}
	return g.typeScript(ctx, manifest, schemas)
}

func (g *Generator) typeScript(ctx context.Context, manifest string, schemas *packetFolders) error {
	text, err := textfile.Read(manifest)
	if err != nil {
		return err
	}
	var content struct {
		Lamina struct {
			Client  string
			Packets map[string]string
		}
	}
	if err := json.Unmarshal(text, &content); err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	dir, client, folders := filepath.Dir(manifest), content.Lamina.Client, content.Lamina.Packets
	if outs := slices.Sorted(maps.Values(folders)); len(slices.Compact(outs)) < len(folders) {
		return fmt.Errorf("%s: lamina.packets: each folder of .proto files needs an output folder of its own", manifest)
	}
	if client != "" {
		if err := g.client(ctx, dir, filepath.Join(dir, client)); err != nil {
			return fmt.Errorf("%s: lamina.client: %w", manifest, err)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	plugin, err := findPlugin(dir)
	if err != nil {
		// Whoever works on the server alone should not need Node.
		g.warn([]string{fmt.Sprintf("%s: skipping TypeScript: %v", dir, err)})
		return nil
	}
	outputs := map[string]string{}
	for _, source := range slices.Sorted(maps.Keys(folders)) {
		if err := g.checkPackets(ctx, schemas, filepath.Join(dir, source)); err != nil {
			return err
		}
		outputs[filepath.Join(dir, source)] = filepath.Join(dir, folders[source])
	}
	code, err := packetgen.TypeScriptFolders(ctx, outputs, plugin)
	if err != nil {
		return fmt.Errorf("%s: %w", manifest, err)
	}
	for _, source := range slices.Sorted(maps.Keys(outputs)) {
		if err := g.sync(outputs[source], code[source], typeScriptSuffix); err != nil {
			return err
		}
	}
	return nil
}

// findPlugin returns the command for the protoc-gen-es that Node would find from dir.
func findPlugin(dir string) ([]string, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, errors.New("there is no node on PATH")
	}
	at, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for ; ; at = filepath.Dir(at) {
		script := filepath.Join(at, "node_modules", "@bufbuild", "protoc-gen-es", "bin", "protoc-gen-es")
		if _, err := os.Stat(script); err == nil {
			return []string{node, script}, nil
		}
		if at == filepath.Dir(at) {
			return nil, errors.New("@bufbuild/protoc-gen-es is not installed: run npm install")
		}
	}
}
