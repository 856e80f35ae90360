// Package manual writes the page of docs/ that comes from the schema, and its
// tests check the links of all pages. It holds no state.
package manual

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	importPrefix = "lamina/"
	syntaxField  = 12 // of FileDescriptorProto; a file's comment stands above it

	packetsIntroduction = "# Packets\n\n" +
		"<!-- Generated from packets/pb by `make gen`. Do not edit. -->\n\n" +
		"The framework's packets, from the schema in [`packets/pb`](../packets/pb). [Protocol](protocol.md) has the frames, the order of\n" +
		"things and the error codes. Any REQ may be answered by `GSCL_ERROR_ACK` in place of its ACK.\n\n"
)

// Packets returns the reference page of the .proto files in schema.
func Packets(ctx context.Context, schema fs.FS) ([]byte, error) {
	names, err := fs.Glob(schema, "*.proto")
	if err != nil {
		return nil, err
	}
	for i := range names {
		names[i] = importPrefix + names[i]
	}
	open := func(name string) (io.ReadCloser, error) { return schema.Open(strings.TrimPrefix(name, importPrefix)) }
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	compiled, err := compiler.Compile(ctx, names...)
	if err != nil {
		return nil, err
	}
	var files []protoreflect.FileDescriptor
	for _, file := range compiled {
		if firstID(file) != 0 {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b protoreflect.FileDescriptor) int { return firstID(a) - firstID(b) })

	var links []string
	var sections []byte
	for _, file := range files {
		topic := strings.TrimSuffix(strings.TrimPrefix(file.Path(), importPrefix), ".proto")
		links = append(links, fmt.Sprintf("[%s](#%[1]s)", topic))
		about := file.SourceLocations().ByPath(protoreflect.SourcePath{syntaxField})
		sections = fmt.Appendf(sections, "\n## %s\n%s", topic, paragraph(about))
		for i := range file.Messages().Len() {
			sections = appendMessage(sections, file.Messages().Get(i))
		}
		sections = appendEnums(sections, file.Enums())
	}
	return append([]byte(packetsIntroduction+strings.Join(links, " · ")+"\n"), sections...), nil
}

func appendMessage(page []byte, message protoreflect.MessageDescriptor) []byte {
	page = fmt.Appendf(page, "\n### %s\n", title(message))
	about := comment(locate(message))
	if id := packetID(message); id != 0 {
		about = strings.TrimSpace(fmt.Sprintf("Id %d. %s", id, about))
	}
	if about != "" {
		page = fmt.Appendf(page, "\n%s\n", about)
	}
	if message.Fields().Len() > 0 {
		page = append(page, "\n| number | field | type | |\n|---:|---|---|---|\n"...)
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		page = fmt.Appendf(page, "| %d | `%s` | %s | %s |\n", field.Number(), field.Name(), fieldType(field), comment(locate(field)))
	}
	for i := range message.Messages().Len() {
		if nested := message.Messages().Get(i); !nested.IsMapEntry() {
			page = appendMessage(page, nested)
		}
	}
	return appendEnums(page, message.Enums())
}

func appendEnums(page []byte, enums protoreflect.EnumDescriptors) []byte {
	for i := range enums.Len() {
		enum := enums.Get(i)
		page = fmt.Appendf(page, "\n### %s\n%s\n| number | value | |\n|---:|---|---|\n", title(enum), paragraph(locate(enum)))
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			page = fmt.Appendf(page, "| %d | `%s` | %s |\n", value.Number(), value.Name(), comment(locate(value)))
		}
	}
	return page
}

func fieldType(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	switch {
	case field.IsMap():
		return "map of " + fieldType(field.MapKey()) + " to " + fieldType(field.MapValue())
	case field.Message() != nil:
		name = link(field.Message())
	case field.Enum() != nil:
		name = link(field.Enum())
	}
	switch {
	case field.IsList():
		return "repeated " + name
	case field.HasOptionalKeyword():
		return "optional " + name
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s, one of `%s`", name, field.ContainingOneof().Name())
	}
	return name
}

// packetID returns 0 for a message that is no packet.
func packetID(message protoreflect.MessageDescriptor) (id int) {
	message.Options().ProtoReflect().Range(func(option protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if option.FullName() == "lamina.id" {
			id = int(value.Uint())
		}
		return id == 0
	})
	if parts := answerName.FindStringSubmatch(string(message.Name())); id == 0 && parts != nil {
		name := protoreflect.Name(parts[2] + parts[1] + parts[3] + "REQ")
		if request := message.ParentFile().Messages().ByName(name); request != nil {
			return packetID(request) + 1
		}
	}
	return id
}

var answerName = regexp.MustCompile(`^(..)(..)(_.+_)ACK$`)

func firstID(file protoreflect.FileDescriptor) int {
	for i := range file.Messages().Len() {
		if id := packetID(file.Messages().Get(i)); id != 0 {
			return id
		}
	}
	return 0
}

// title carries the package for a plain type, whose anchor might otherwise be a topic's.
func title(d protoreflect.Descriptor) string {
	if message, ok := d.(protoreflect.MessageDescriptor); ok && packetID(message) != 0 {
		return string(d.Name())
	}
	return string(d.FullName())
}

func link(d protoreflect.Descriptor) string {
	return fmt.Sprintf("[%s](#%s)", d.Name(), anchor(title(d)))
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor is the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func locate(d protoreflect.Descriptor) protoreflect.SourceLocation {
	return d.ParentFile().SourceLocations().ByDescriptor(d)
}

// comment returns one line, which may stand in a table.
func comment(at protoreflect.SourceLocation) string {
	text := strings.Join(strings.Fields(at.LeadingComments+" "+at.TrailingComments), " ")
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(text)
}

func paragraph(at protoreflect.SourceLocation) string {
	if text := comment(at); text != "" {
		return "\n" + text + "\n"
	}
	return ""
}
