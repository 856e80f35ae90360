// Package packetgen turns a folder of .proto files into Go and TypeScript
// packets, with no protoc. It holds no state, so any goroutine may call it. It imports no
// generated code, so it builds even while that code is stale or broken.
//
// A top-level message is a packet if it has `option (lamina.id)` or is named
// like one; any other message is a plain type for fields. A packet is named
// ROUTE_NAME_KIND, as in CLGS_UPDATE_HP_REQ. Each REQ has an ACK of the same
// NAME with the reverse route, whose id is the REQ's plus one. A game's ids lie
// between 1000 and 65535.
//
// A file may import its neighbours by their names, the files of the module's other
// folders by their paths from go.mod, and the framework's files as "lamina/NAME.proto".
// Of the well-known types it may use the wrappers, Any, Duration, Empty, FieldMask,
// Timestamp, Struct, Value and ListValue.
package packetgen

import (
	"errors"
	"fmt"
	"path"

	"github.com/bufbuild/protocompile/linker"
	_ "github.com/planetscale/vtprotobuf/features/marshal" // each feature registers itself
	_ "github.com/planetscale/vtprotobuf/features/size"
	_ "github.com/planetscale/vtprotobuf/features/unmarshal"
	"github.com/planetscale/vtprotobuf/generator"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Generate returns the Go code for the .proto files in dir, by file name within
// dir. Every name ends in ".pb.go". The Go package takes the folder's name, and
// its import path comes from the enclosing go.mod.
//
// The error lists every problem found, one a line, each as "file:line: cause".
func Generate(dir string) (map[string][]byte, error) {
	folder, files, found, err := load(dir)
	if err != nil {
		return nil, err
	}
	plugin, err := protogen.Options{}.New(folder.request(files))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := write(plugin, found); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return collect(plugin)
}

// Describe returns the checked schema in dir, with its comments, and the id of each packet in it.
// If the files compile but break a rule, it returns them and the ids together with the error.
func Describe(dir string) (linker.Files, map[protoreflect.FullName]int, error) {
	_, files, found, err := load(dir)
	ids := map[protoreflect.FullName]int{}
	for _, p := range found {
		ids[p.message.FullName()] = int(p.id)
	}
	return files, ids, err
}

// load compiles and checks the schema in dir.
func load(dir string) (*folder, linker.Files, catalog, error) {
	folder, err := readFolder(dir)
	if err != nil {
		return nil, nil, nil, err
	}
	if err := folder.readImports(); err != nil {
		return nil, nil, nil, err
	}
	files, err := folder.compile()
	if err != nil {
		return nil, nil, nil, err
	}
	found, err := check(folder, files)
	return folder, files, found, err
}

func write(plugin *protogen.Plugin, found catalog) error {
	for _, file := range plugin.Files {
		if file.Generate {
			gengo.GenerateFile(plugin, file)
			writeMethods(plugin, file, found)
		}
	}
	codecs, err := generator.NewGenerator(plugin, []string{"marshal", "size", "unmarshal"}, &generator.Config{
		Poolable:        generator.NewObjectSet(),
		PoolableExclude: generator.NewObjectSet(),
	})
	if err != nil {
		return err
	}
	codecs.Generate()
	return nil
}

func collect(plugin *protogen.Plugin) (map[string][]byte, error) {
	response := plugin.Response()
	if response.Error != nil {
		return nil, errors.New(response.GetError())
	}
	code := make(map[string][]byte)
	for _, file := range response.File {
		name := forEveryPlatform(path.Base(file.GetName()))
		if _, taken := code[name]; taken {
			return nil, fmt.Errorf("two .proto files would both be written to %s: rename one", name)
		}
		code[name] = patch([]byte(file.GetContent()), plugin)
	}
	return code, nil
}
