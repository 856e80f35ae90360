package gamedata

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// schema describes one table, as the game's structs declare it.
type schema struct {
	name     string // The name of the field in the struct of tables.
	index    int    // The position of that field.
	rowType  reflect.Type
	fields   []*field
	byHeader map[string]*field // The fields by their folded headers.
	key      *field            // It is nil for a table without a key.
}

// describeTables returns the schema of each table in a struct of tables.
func describeTables(tables reflect.Type) ([]*schema, error) {
	if tables.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the tables must be a struct, and %s is not", tables)
	}
	var schemas []*schema
	for i := range tables.NumField() {
		declared := tables.Field(i)
		if !declared.IsExported() || declared.Tag.Get("data") == "-" {
			continue
		}
		s, err := describeTable(declared)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", declared.Name, err)
		}
		if other := schemaNamed(schemas, s.name); other != nil {
			return nil, fmt.Errorf("the tables %s and %s would be read from the same file: rename one", other.name, s.name)
		}
		schemas = append(schemas, s)
	}
	if len(schemas) == 0 {
		return nil, fmt.Errorf("%s has no exported field that is a table", tables)
	}
	for _, s := range schemas {
		for _, f := range s.fields {
			if err := f.link(schemas); err != nil {
				return nil, fmt.Errorf("table %s: field %s: %w", s.name, f.name, err)
			}
		}
	}
	return schemas, nil
}

func describeTable(declared reflect.StructField) (*schema, error) {
	s := &schema{name: declared.Name, index: declared.Index[0], byHeader: map[string]*field{}}
	var keyType reflect.Type
	if keyed, ok := reflect.New(declared.Type).Interface().(keyedTable); ok {
		keyType, s.rowType = keyed.types()
	} else if declared.Type.Kind() == reflect.Slice {
		s.rowType = declared.Type.Elem()
	}
	if s.rowType == nil || s.rowType.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the type %s is not a gamedata.Table of structs or a slice of structs", declared.Type)
	}
	if err := s.addFields(s.rowType, nil); err != nil {
		return nil, err
	}
	switch {
	case len(s.fields) == 0:
		return nil, fmt.Errorf("%s has no exported fields", s.rowType)
	case keyType != nil && s.key == nil:
		return nil, fmt.Errorf(`%s needs a field tagged data:"key"`, s.rowType)
	case keyType != nil && keyType != s.key.valueType:
		return nil, fmt.Errorf("field %s: the key has the type %s, but the Table's key type is %s", s.key.name, s.key.valueType, keyType)
	}
	return s, nil
}

// addFields adds the fields of a row's struct and of the structs that it embeds.
func (s *schema) addFields(row reflect.Type, path []int) error {
	for i := range row.NumField() {
		declared := row.Field(i)
		declared.Index = append(slices.Clone(path), i)
		switch {
		case declared.Tag.Get("data") == "-":
		case declared.Anonymous && declared.Type.Kind() == reflect.Struct && typeOfCell(declared.Type) == unsupportedType:
			if err := s.addFields(declared.Type, declared.Index); err != nil {
				return err
			}
		case declared.IsExported():
			if err := s.addField(row.Name()+"."+declared.Name, declared); err != nil {
				return fmt.Errorf("field %s.%s: %w", row.Name(), declared.Name, err)
			}
		case declared.Tag.Get("data") != "" || declared.Tag.Get("column") != "" || declared.Tag.Get("ref") != "":
			return fmt.Errorf("field %s.%s: it has a tag, but cannot be filled because it is not exported", row.Name(), declared.Name)
		}
	}
	return nil
}

func (s *schema) addField(name string, declared reflect.StructField) error {
	f, err := describeField(name, declared)
	if err != nil {
		return err
	}
	folded := foldName(f.header)
	switch {
	case folded == "":
		return errors.New("the column has no name")
	case s.byHeader[folded] != nil:
		return fmt.Errorf("it has the same header as %s", s.byHeader[folded].name)
	case f.isKey && s.key != nil:
		return fmt.Errorf("a table has one key, and %s is the key already", s.key.name)
	case f.isKey:
		s.key = f
	}
	s.byHeader[folded] = f
	s.fields = append(s.fields, f)
	return nil
}

// link finds the table that the field refers to, if it refers to one.
func (f *field) link(schemas []*schema) error {
	if f.ref == "" {
		return nil
	}
	f.target = schemaNamed(schemas, f.ref)
	switch {
	case f.target == nil:
		var names []string
		for _, s := range schemas {
			names = append(names, s.name)
		}
		return fmt.Errorf("it refers to %q, but there is no such table%s", f.ref, suggest(f.ref, names))
	case f.target.key == nil:
		return fmt.Errorf("it refers to the table %s, which has no key", f.target.name)
	case f.target.key.valueType != f.valueType:
		return fmt.Errorf("it holds the type %s, but the key of %s has the type %s", f.valueType, f.target.name, f.target.key.valueType)
	}
	return nil
}

// schemaNamed returns the table that a file, a sheet or a ref tag names, or nil.
func schemaNamed(schemas []*schema, name string) *schema {
	name = foldName(name)
	for _, s := range schemas {
		if foldName(s.name) == name {
			return s
		}
	}
	return nil
}
