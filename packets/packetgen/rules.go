package packetgen

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lamina-mmo/lamina/packets"
)

var (
	routes = []string{"CLGS", "GSCL", "CLCL", "GSCS", "CSGS", "GSGS"}

	packetName = regexp.MustCompile(`^([A-Z]{2})([A-Z]{2})_([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*)_(REQ|ACK|NOT)$`)
	// A name that was surely meant for a packet, though it may be misspelt.
	packetLike = regexp.MustCompile(`^[A-Z0-9]*_[A-Z0-9_]*$|^(?i:(CL|GS|CS|DB){2}_)|^(CL|GS|CS|DB){2}|_(?i:REQ|ACK|NOT)$`)
)

// errorAck answers any request, and so has none of its own.
const errorAck = "lamina.GSCL_ERROR_ACK"

// A packet is a message that travels in a frame of its own.
type packet struct {
	message protoreflect.MessageDescriptor
	name    string
	route   string
	kind    string
	partner string // the name of a REQ's ACK, or of an ACK's REQ
	id      uint64
	hasID   bool
}

// A catalog holds a folder's packets by name.
type catalog map[string]*packet

// A checker applies the rules of the schema to one folder.
type checker struct {
	folder   *folder
	packets  []*packet // in the order written
	catalog  catalog
	problems problems
}

func check(f *folder, files linker.Files) (catalog, error) {
	c := &checker{folder: f, catalog: make(catalog)}
	for _, file := range files {
		c.checkFile(file, files[0])
	}
	for _, p := range c.packets {
		c.pair(p)
	}
	c.checkIDs()
	return c.catalog, c.problems.err()
}

func (c *checker) at(d protoreflect.Descriptor) position {
	file := d.ParentFile()
	return position{c.folder.onDisk(file.Path()), file.SourceLocations().ByDescriptor(d).StartLine + 1}
}

func (c *checker) reject(d protoreflect.Descriptor, format string, args ...any) {
	c.problems.add(c.at(d), format, args...)
}

// rejectID reports a problem that a free id would solve.
func (c *checker) rejectID(p *packet, format string, args ...any) {
	c.reject(p.message, format, args...)
	needsID := p.name
	if p.kind == "ACK" {
		needsID = p.partner
	}
	c.problems[len(c.problems)-1].needsID = needsID
}

// rejectStatement reports one of a file's statements, given by its field number
// in FileDescriptorProto. A missing statement is reported on line 1.
func (c *checker) rejectStatement(file protoreflect.FileDescriptor, field int32, format string, args ...any) {
	line := file.SourceLocations().ByPath(protoreflect.SourcePath{field}).StartLine + 1
	c.problems.add(position{c.folder.onDisk(file.Path()), line}, format, args...)
}

func (c *checker) checkFile(file, first protoreflect.FileDescriptor) {
	const packageField, syntaxField = 2, 12
	if file.Syntax() != protoreflect.Proto3 {
		c.rejectStatement(file, syntaxField, `the file must start with syntax = "proto3";`)
	}
	if file.Package() != first.Package() {
		c.rejectStatement(file, packageField, "package %q differs from %q in %s: a folder is one package",
			file.Package(), first.Package(), c.folder.onDisk(first.Path()))
	}
	for i := range file.Messages().Len() {
		message := file.Messages().Get(i)
		if _, hasID := statedID(message); hasID || packetLike.MatchString(string(message.Name())) {
			c.addPacket(message)
		}
		c.checkContents(message)
	}
}

func (c *checker) addPacket(message protoreflect.MessageDescriptor) {
	name := string(message.Name())
	parts := packetName.FindStringSubmatch(name)
	if parts == nil {
		c.reject(message, "%s is not a packet's name: write ROUTE_NAME_KIND in capitals, with KIND one of REQ, ACK and NOT, as in CLGS_UPDATE_HP_REQ", name)
		return
	}
	sender, receiver, subject, kind := parts[1], parts[2], parts[3], parts[4]
	if !slices.Contains(routes, sender+receiver) {
		c.reject(message, "%s has the illegal route %s: the routes are %s", name, sender+receiver, strings.Join(routes, ", "))
		return
	}
	p := &packet{message: message, name: name, route: sender + receiver, kind: kind}
	p.id, p.hasID = statedID(message)
	switch kind {
	case "REQ":
		p.partner = receiver + sender + "_" + subject + "_ACK"
	case "ACK":
		p.partner = receiver + sender + "_" + subject + "_REQ"
	}
	c.packets = append(c.packets, p)
	c.catalog[name] = p
}

// pair checks that p has its partner, and gives an ACK its id.
func (c *checker) pair(p *packet) {
	standsAlone := p.kind == "NOT" || p.message.FullName() == errorAck
	partner := c.catalog[p.partner]
	if !p.hasID && (standsAlone || p.kind == "REQ") {
		c.rejectID(p, "%s has no id: add option (lamina.id) = NUMBER;", p.name)
	}
	switch {
	case standsAlone:
	case partner == nil && p.kind == "REQ":
		c.reject(p.message, "%s has no ACK: add message %s, or make it a NOT", p.name, p.partner)
	case partner == nil:
		c.reject(p.message, "%s has no REQ: add message %s, or make it a NOT", p.name, p.partner)
	case p.kind == "ACK" && partner.hasID:
		if p.hasID && p.id != partner.id+1 {
			c.reject(p.message, "%s has id %d, but must have its REQ's plus one, %d", p.name, p.id, partner.id+1)
		}
		p.id, p.hasID = partner.id+1, true
	}
}

func (c *checker) checkIDs() {
	owners := make(map[uint64]*packet)
	for _, p := range c.packets {
		if !p.hasID {
			continue
		}
		if lowest := lowestID(p.message.ParentFile().Package()); p.id < lowest || p.id > math.MaxUint16 {
			c.rejectID(p, "%s has id %d%s, outside %d to %d", p.name, p.id, p.origin(), lowest, math.MaxUint16)
		} else if owner, taken := owners[p.id]; taken {
			c.rejectID(p, "%s repeats id %d%s, which %s has%s at %s", p.name, p.id, p.origin(), owner.name, owner.origin(), c.at(owner.message))
		} else {
			owners[p.id] = p
		}
	}
}

// origin explains an id that the reader will not find written in the file.
func (p *packet) origin() string {
	if _, stated := statedID(p.message); stated {
		return ""
	}
	return " (its REQ's plus one)"
}

func lowestID(protoPackage protoreflect.FullName) uint64 {
	if protoPackage == "lamina" || strings.HasPrefix(string(protoPackage), "lamina.") {
		return 1
	}
	return packets.FirstGameID
}

func statedID(message protoreflect.MessageDescriptor) (id uint64, stated bool) {
	message.Options().ProtoReflect().Range(func(option protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if option.FullName() == "lamina.id" {
			id, stated = value.Uint(), true
		}
		return !stated
	})
	return id, stated
}

// checkContents rejects what would compile as protobuf but not work as Go.
func (c *checker) checkContents(message protoreflect.MessageDescriptor) {
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		c.checkMember(field)
		if field.IsMap() {
			field = field.MapValue()
		}
		if inner := field.Message(); inner != nil && wellKnown(inner) && !usable(inner) {
			c.reject(message.Fields().Get(i), "%s holds strings that Lamina cannot check: use a message of your own", inner.FullName())
		}
	}
	for i := range message.Oneofs().Len() {
		c.checkMember(message.Oneofs().Get(i))
	}
	for i := range message.Messages().Len() {
		nested := message.Messages().Get(i)
		if _, hasID := statedID(nested); hasID || packetName.MatchString(string(nested.Name())) {
			c.reject(nested, "%s is nested in %s: a packet must be at the top level", nested.Name(), message.Name())
		}
		if !nested.IsMapEntry() {
			c.checkContents(nested)
		}
	}
}

func (c *checker) checkMember(member protoreflect.Descriptor) {
	if name := member.Name(); name == "packet_info" || name == "new_ack" || name == "packetInfo" || name == "newAck" {
		c.reject(member, "%s would have the Go name of a generated method: rename it", name)
	}
}
