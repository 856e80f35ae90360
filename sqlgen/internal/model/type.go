package model

import (
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/sqlgen/internal/catalog"
)

type kind int

const (
	builtinKind kind = iota
	enumKind
	compositeKind
	domainKind
	arrayKind
	rangeKind
	multirangeKind
	nullableKind
)

// A Type is a SQL type in one use, with its Go form.
type Type struct {
	SQL      string
	kind     kind
	builtin  builtin
	element  *Type
	declared *Declared
}

// A Declared is an enum, composite, domain or range of the user's, or the row
// of one routine. Only enums, composites and rows get a Go type.
type Declared struct {
	SQL    *catalog.Type // nil for a routine's row
	Name   string
	Doc    string
	Fields []*Field
	Values []*EnumValue
	// Verified says that Verify checks the type itself, and Exact that it
	// accepts no new fields, as the stubs send them by position.
	Verified, Exact bool
	used            bool
}

// A Field is a member of a struct.
type Field struct {
	Name, Doc      string
	Column, quoted string // in SQL
	Type           *Type
}

// An EnumValue is a constant.
type EnumValue struct{ Name, Label string }

// A builtin is a type that the support package has a codec for.
type builtin struct {
	goType, codec string
	plain         bool // pgx encodes the Go value as it is, and never as NULL
	known         bool // pgx reads it without a cast to text
}

var builtins = map[string]builtin{
	"bool":        {"bool", "Bool", true, true},
	"int2":        {"int16", "Int2", true, true},
	"int4":        {"int32", "Int4", true, true},
	"int8":        {"int64", "Int8", true, true},
	"oid":         {"uint32", "OID", true, true},
	"float4":      {"float32", "Float4", true, true},
	"float8":      {"float64", "Float8", true, true},
	"text":        {"string", "Text", true, true},
	"varchar":     {"string", "Text", true, true},
	"bpchar":      {"string", "Text", true, true},
	"name":        {"string", "Text", true, true},
	"date":        {"time.Time", "Date", false, true},
	"timestamp":   {"time.Time", "Timestamp", false, true},
	"timestamptz": {"time.Time", "Timestamptz", false, true},
	"bytea":       {"[]byte", "Bytea", false, true},
	"json":        {"json.RawMessage", "JSON", false, true},
	"jsonb":       {"json.RawMessage", "JSON", false, true},
	"numeric":     {"pgtype.Numeric", "Numeric", false, true},
	"uuid":        {"pgtype.UUID", "UUID", false, true},
	"time":        {"pgtype.Time", "Time", false, true},
	"interval":    {"pgtype.Interval", "Interval", false, true},
	"inet":        {"netip.Prefix", "Inet", false, true},
	"cidr":        {"netip.Prefix", "Inet", false, true},
	"macaddr":     {"net.HardwareAddr", "Macaddr", false, true},
	"bit":         {"pgtype.Bits", "Bits", false, true},
	"varbit":      {"pgtype.Bits", "Bits", false, true},
	"point":       {"pgtype.Point", "Point", false, true},

	"int4range": {"pgtype.Range[int32]", "Int4Range", false, true},
	"int8range": {"pgtype.Range[int64]", "Int8Range", false, true},
	"numrange":  {"pgtype.Range[pgtype.Numeric]", "NumRange", false, true},
	"daterange": {"pgtype.Range[time.Time]", "DateRange", false, true},
	"tsrange":   {"pgtype.Range[time.Time]", "TsRange", false, true},
	"tstzrange": {"pgtype.Range[time.Time]", "TstzRange", false, true},

	"int4multirange": {"pgtype.Multirange[pgtype.Range[int32]]", "Int4Multirange", false, true},
	"int8multirange": {"pgtype.Multirange[pgtype.Range[int64]]", "Int8Multirange", false, true},
	"nummultirange":  {"pgtype.Multirange[pgtype.Range[pgtype.Numeric]]", "NumMultirange", false, true},
	"datemultirange": {"pgtype.Multirange[pgtype.Range[time.Time]]", "DateMultirange", false, true},
	"tsmultirange":   {"pgtype.Multirange[pgtype.Range[time.Time]]", "TsMultirange", false, true},
	"tstzmultirange": {"pgtype.Multirange[pgtype.Range[time.Time]]", "TstzMultirange", false, true},
}

// opaque stands for every other base type, such as money, xml or an extension's.
var opaque = builtin{goType: "string", codec: "Text"}

// resolve returns the Go form of the SQL type, or why it has none.
func (b *builder) resolve(name string) (*Type, error) {
	sql := b.catalog.Types[name]
	t := &Type{SQL: name}
	if known, ok := builtins[sql.Name]; ok && sql.Schema == "pg_catalog" {
		t.builtin = known
		return t, nil
	}
	var err error
	if sql.Element != "" {
		if t.element, err = b.resolve(sql.Element); err != nil {
			return nil, err
		}
	}
	switch {
	case sql.Kind == catalog.Pseudo:
		return nil, fmt.Errorf("%s is a pseudo-type, which no single Go type matches", name)
	case sql.Kind == catalog.Base && t.element == nil:
		t.builtin = opaque
	case sql.Kind == catalog.Base:
		if delimiter := b.catalog.Types[sql.Element].Delimiter; delimiter != "," {
			return nil, fmt.Errorf("%s separates its elements with %q, which is not supported", name, delimiter)
		}
		t.kind = arrayKind
	case sql.Kind == catalog.Multirange:
		t.kind = multirangeKind
	default:
		t.kind = declaredKinds[sql.Kind]
		t.declared, err = b.declare(sql)
	}
	return t, err
}

var declaredKinds = map[catalog.Kind]kind{
	catalog.Enum: enumKind, catalog.Composite: compositeKind, catalog.Domain: domainKind, catalog.Range: rangeKind,
}

func (b *builder) declare(sql *catalog.Type) (*Declared, error) {
	if d := b.declared[sql.SQLName]; d != nil {
		return d, nil
	}
	if sql.Kind == catalog.Composite && len(sql.Fields) == 0 {
		return nil, fmt.Errorf("%s has no fields", sql.SQLName)
	}
	note := parseComment(sql.Comment)
	nulls := &marks{b: b, schema: sql.Schema, name: sql.Name, listed: note.nullable}
	d := &Declared{SQL: sql, Doc: note.doc}
	for _, f := range sql.Fields {
		t, err := b.resolve(f.Type)
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", f.Name, sql.SQLName, err)
		}
		t = nulls.apply(t, f.Name)
		if f.Nullable {
			t = t.orNull()
		}
		d.Fields = append(d.Fields, &Field{Column: f.Name, quoted: f.SQLName, Doc: parseComment(f.Comment).doc, Type: t})
	}
	for _, label := range sql.Labels {
		d.Values = append(d.Values, &EnumValue{Label: label})
	}
	nulls.warnOfUnknown("type " + sql.SQLName)
	b.declared[sql.SQLName] = d
	return d, nil
}

// IsEnum reports whether d becomes a string type with constants.
func (d *Declared) IsEnum() bool { return d.SQL != nil && d.SQL.Kind == catalog.Enum }

// Nullable reports whether Go holds t as a pointer.
func (t *Type) Nullable() bool { return t.kind == nullableKind }

func (t *Type) orNull() *Type {
	if t.Nullable() {
		return t
	}
	return &Type{SQL: t.SQL, kind: nullableKind, element: t}
}

func (t *Type) withNullableElements() *Type {
	changed := *t
	if t.kind == arrayKind {
		changed.element = t.element.orNull()
	} else {
		changed.element = t.element.withNullableElements()
	}
	return &changed
}

// underlying looks through pointers and domains.
func (t *Type) underlying() *Type {
	for t.kind == nullableKind || t.kind == domainKind {
		t = t.element
	}
	return t
}

// contains reports whether t, or any type within it, passes the test.
func (t *Type) contains(test func(*Type) bool) bool {
	if t == nil {
		return false
	}
	if test(t) || t.element.contains(test) {
		return true
	}
	return t.declared != nil && slices.ContainsFunc(t.declared.Fields, func(f *Field) bool { return f.Type.contains(test) })
}

// walk visits each declared type within t.
func (t *Type) walk(visit func(*Declared)) {
	t.contains(func(inner *Type) bool {
		if inner.declared != nil {
			visit(inner.declared)
		}
		return false
	})
}
