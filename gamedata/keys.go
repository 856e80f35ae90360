package gamedata

import (
	"fmt"
	"reflect"
	"strings"
)

// reference is a cell that names keys of a table. It is resolved once every table has been read.
type reference struct {
	row    int
	column *column
}

// identity returns a value that is equal for two spellings of the same key.
func identity(key reflect.Value) any {
	if key.Kind() == reflect.String {
		return foldKey(key.String())
	}
	return key.Interface()
}

func (t *loadedTable) keyOf(i int) reflect.Value {
	return t.values.Index(i).FieldByIndex(t.schema.key.index)
}

func (t *loadedTable) addKey(i int, c *column) {
	text, id := t.data[i].at(c.position).text, identity(t.keyOf(i))
	earlier, taken := t.keys[id]
	switch {
	case strings.Contains(text, "\n"):
		t.reportCell(i, c, fmt.Errorf("the key %s has a line break: remove it, or look for a stray quote", quote(text)))
	case !taken:
		t.keys[id] = i
	case t.data[earlier].at(c.position).text == text:
		t.reportCell(i, c, fmt.Errorf("the key %s is already in row %d", quote(text), t.data[earlier].number))
	default:
		t.reportCell(i, c, fmt.Errorf("the key %s is already in row %d, where it is written %s",
			quote(text), t.data[earlier].number, quote(t.data[earlier].at(c.position).text)))
	}
}

// resolveReferences checks that each reference names a key, and gives it the key's own spelling.
func (t *loadedTable) resolveReferences(loaded map[*schema]*loadedTable) {
	for _, ref := range t.references {
		target := loaded[ref.column.target]
		if target == nil || target.incomplete {
			continue // The table's own problem has been reported, and its keys are not all known.
		}
		value := t.values.Index(ref.row).FieldByIndex(ref.column.index)
		if !ref.column.isList {
			t.resolve(ref, reflect.Indirect(value), target)
			continue
		}
		for i := range value.Len() {
			t.resolve(ref, value.Index(i), target)
		}
	}
}

func (t *loadedTable) resolve(ref reference, value reflect.Value, target *loadedTable) {
	if i, found := target.keys[identity(value)]; found {
		value.Set(target.keyOf(i))
		return
	}
	text, advice := fmt.Sprint(value.Interface()), ""
	// Only the problems that are shown get advice, because each search reads every key.
	if value.Kind() == reflect.String && !t.report.full() {
		keys := make([]string, 0, len(target.data))
		for i := range target.data {
			if key := target.keyOf(i).String(); key != "" {
				keys = append(keys, key)
			}
		}
		advice = suggest(value.String(), keys)
	}
	t.reportCell(ref.row, ref.column, fmt.Errorf("%s is not a key of the table %s%s", quote(text), target.schema.name, advice))
}
