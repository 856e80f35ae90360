// Package manual writes the page of docs/ that comes from the schema, and its
// tests check the links of all pages. It holds no state, so any goroutine may call it.
package manual

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lamina-mmo/lamina/packets/packetgen"
)

const (
	syntaxField = 12 // of FileDescriptorProto; a file's comment stands above it

	packetsIntroduction = "# Packets\n\n" +
		"<!-- Generated from packets/pb by `make gen`. Do not edit. -->\n\n" +
		"The framework's packets, from the schema in [`packets/pb`](../../packets/pb). [Protocol](protocol.md) has the frames, the order of\n" +
		"things and the error codes. Any REQ may be answered by `GSCL_ERROR_ACK` in place of its ACK.\n\n"
)

// A page is the reference of packets while it is written.
type page struct {
	strings.Builder
	ids map[protoreflect.FullName]int // only packets have one
}

// Packets returns the reference page of the .proto files in dir.
func Packets(dir string) ([]byte, error) {
	files, ids, err := packetgen.Describe(dir)
	if err != nil {
		return nil, err
	}
	p := &page{ids: ids}
	slices.SortFunc(files, func(a, b linker.File) int { return p.firstID(a) - p.firstID(b) })
	var links []string
	for _, file := range files {
		if p.firstID(file) == 0 {
			continue
		}
		topic := strings.TrimSuffix(path.Base(file.Path()), ".proto")
		links = append(links, fmt.Sprintf("[%s](#%[1]s)", topic))
		fmt.Fprintf(p, "\n## %s\n%s", topic, paragraph(comment(file.SourceLocations().ByPath(protoreflect.SourcePath{syntaxField}))))
		p.writeTypes(file.Messages(), file.Enums())
	}
	return []byte(packetsIntroduction + strings.Join(links, " · ") + "\n" + p.String()), nil
}

// writeTypes writes the declarations of a file, or those that are nested in a message.
func (p *page) writeTypes(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			p.writeMessage(message)
			p.writeTypes(message.Messages(), message.Enums())
		}
	}
	for i := range enums.Len() {
		enum := enums.Get(i)
		fmt.Fprintf(p, "\n### %s\n%s\n| number | value | |\n|---:|---|---|\n", p.title(enum), paragraph(commentOn(enum)))
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			fmt.Fprintf(p, "| %d | `%s` | %s |\n", value.Number(), value.Name(), commentOn(value))
		}
	}
}

func (p *page) writeMessage(message protoreflect.MessageDescriptor) {
	about := commentOn(message)
	if id := p.ids[message.FullName()]; id != 0 {
		about = strings.TrimSpace(fmt.Sprintf("Id %d. %s", id, about))
	}
	fmt.Fprintf(p, "\n### %s\n%s", p.title(message), paragraph(about))
	if message.Fields().Len() > 0 {
		p.WriteString("\n| number | field | type | |\n|---:|---|---|---|\n")
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		fmt.Fprintf(p, "| %d | `%s` | %s | %s |\n", field.Number(), field.Name(), p.fieldType(field), commentOn(field))
	}
}

func (p *page) fieldType(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	switch {
	case field.IsMap():
		return "map of " + p.fieldType(field.MapKey()) + " to " + p.fieldType(field.MapValue())
	case field.Message() != nil:
		name = p.link(field.Message())
	case field.Enum() != nil:
		name = p.link(field.Enum())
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

func (p *page) firstID(file protoreflect.FileDescriptor) int {
	for i := range file.Messages().Len() {
		if id := p.ids[file.Messages().Get(i).FullName()]; id != 0 {
			return id
		}
	}
	return 0
}

// title returns a type's heading. That of a plain type includes the package, or else the
// message Room would have the same anchor as the topic room.
func (p *page) title(d protoreflect.Descriptor) string {
	if p.ids[d.FullName()] != 0 {
		return string(d.Name())
	}
	return string(d.FullName())
}

func (p *page) link(d protoreflect.Descriptor) string {
	return fmt.Sprintf("[%s](#%s)", d.Name(), anchor(p.title(d)))
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor is the fragment that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func commentOn(d protoreflect.Descriptor) string {
	return comment(d.ParentFile().SourceLocations().ByDescriptor(d))
}

// comment returns the comments at a place as one line of Markdown, so that they fit in a table.
func comment(at protoreflect.SourceLocation) string {
	text := strings.Join(strings.Fields(at.LeadingComments+" "+at.TrailingComments), " ")
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(text)
}

func paragraph(text string) string {
	if text != "" {
		return "\n" + text + "\n"
	}
	return ""
}
