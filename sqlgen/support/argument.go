package support

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
)

// The encoded forms of an array and of a composite.
type (
	list   []any
	record struct {
		names  []string
		values []any
	}
)

// A badArgument makes pgx fail the call before it is sent.
type badArgument struct{ err error }

func (b badArgument) Value() (driver.Value, error) { return nil, b.err }

// OrEmpty keeps a nil slice from being sent as NULL.
func OrEmpty[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

// AsText encodes an argument as PostgreSQL's text for it.
func AsText[T any](name string, value T, c Codec[T]) any {
	encoded, err := c.encode(value)
	if err != nil {
		return badArgument{fmt.Errorf("argument %s: %w", name, err)}
	}
	if encoded == nil {
		return nil
	}
	return literal(encoded)
}

// AsJSON encodes a composite argument for json_populate_record, which matches
// fields by name and so accepts a type that has gained some.
func AsJSON[T any](name string, value T, c Codec[T]) any {
	encoded, err := c.encode(value)
	var text []byte
	if err == nil {
		text, err = json.Marshal(byName(encoded))
	}
	if err != nil {
		return badArgument{fmt.Errorf("argument %s: %w", name, err)}
	}
	if encoded == nil {
		return nil
	}
	return string(text)
}

func byName(encoded any) any {
	switch v := encoded.(type) {
	case record:
		object := make(map[string]any, len(v.names))
		for i, name := range v.names {
			object[name] = byName(v.values[i])
		}
		return object
	case list:
		array := make([]any, len(v))
		for i, element := range v {
			array[i] = byName(element)
		}
		return array
	default:
		return encoded
	}
}

func literal(encoded any) string {
	switch v := encoded.(type) {
	case record:
		return "(" + quoteAll(v.values, "") + ")"
	case list:
		return "{" + quoteAll(v, "NULL") + "}"
	default:
		return encoded.(string)
	}
}

func quoteAll(values []any, null string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = quote(value, null)
	}
	return strings.Join(parts, ",")
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(encoded any, null string) string {
	if encoded == nil {
		return null
	}
	return `"` + quoteEscaper.Replace(literal(encoded)) + `"`
}
