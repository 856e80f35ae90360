package packetgen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

// compile parses and links the folder's files, in the order of their names.
func (f *folder) compile() (linker.Files, error) {
	var found problems
	report := func(err reporter.ErrorWithPos) error {
		at := err.GetPosition()
		found.add(position{f.onDisk(at.Filename), at.Line}, "%s", explain(err.Unwrap()))
		return nil // go on, to find the rest
	}
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(protocompile.ResolverFunc(f.resolve)),
		Reporter:       reporter.NewReporter(report, nil),
		SourceInfoMode: protocompile.SourceInfoStandard,
		MaxParallelism: 1,
	}
	files, err := compiler.Compile(context.Background(), slices.Sorted(maps.Keys(f.sources))...)
	// A failed import is returned, not reported.
	if placed, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		_ = report(placed)
	}
	if len(found) > 0 {
		return nil, found.err()
	}
	return files, err
}

func explain(err error) string {
	if strings.HasSuffix(err.Error(), "unknown extension lamina.id") {
		return err.Error() + `: add import "lamina/options.proto";`
	}
	return err.Error()
}

func (f *folder) resolve(name string) (protocompile.SearchResult, error) {
	if text, ok := f.sources[name]; ok {
		return protocompile.SearchResult{Source: bytes.NewReader(text)}, nil
	}
	if file, ok := f.imported[name]; ok {
		return protocompile.SearchResult{Source: bytes.NewReader(file.text)}, nil
	}
	if text, ok := frameworkFile(name); ok {
		return protocompile.SearchResult{Source: bytes.NewReader(text)}, nil
	}
	return protocompile.SearchResult{}, fmt.Errorf("cannot import %q: it is not in this folder, not at that path from go.mod, and not one of the framework's files", name)
}

// request returns what protoc would hand to a plugin for Go.
func (f *folder) request(files linker.Files) *pluginpb.CodeGeneratorRequest {
	request := f.describe(files, f.registered)
	var parameters []string
	for _, file := range request.ProtoFile {
		switch name := file.GetName(); {
		case slices.Contains(request.FileToGenerate, name):
			parameters = append(parameters, "M"+name+"="+f.importPath+";"+f.goPackage)
		case f.imported[name].folder != nil:
			other := f.imported[name].folder
			parameters = append(parameters, "M"+name+"="+other.importPath+";"+other.goPackage)
		case strings.HasPrefix(name, frameworkPrefix):
			parameters = append(parameters, "M"+name+"="+frameworkImport)
		}
	}
	request.Parameter = new(strings.Join(parameters, ","))
	return request
}

// describe returns a request for any plugin, with the files named by rename.
func (f *folder) describe(files linker.Files, rename func(string) string) *pluginpb.CodeGeneratorRequest {
	request := &pluginpb.CodeGeneratorRequest{}
	added := make(map[string]bool)

	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		descriptor := protodesc.ToFileDescriptorProto(file)
		for i, name := range descriptor.Dependency {
			add(file.Imports().Get(i).FileDescriptor) // a file must follow its imports
			descriptor.Dependency[i] = rename(name)
		}
		name := rename(file.Path())
		descriptor.Name = &name
		request.ProtoFile = append(request.ProtoFile, descriptor)
		if f.holds(file.Path()) {
			request.FileToGenerate = append(request.FileToGenerate, name)
		}
	}
	for _, file := range files {
		add(file)
	}
	return request
}
