package interp

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

const (
	maxOutput  = 8 << 20 // of one command
	maxColumns = 32
	// A table within a table is cut off, with "...", at these limits.
	maxInlineDepth = 4
	maxInlineBytes = 2048
)

// A printer writes one chunk's output.
type printer struct {
	to      io.Writer
	abort   context.CancelCauseFunc
	written int
	json    bool
}

// write ends the chunk if it fails, in a way that pcall cannot undo.
func (p *printer) write(state *lua.LState, text string) {
	p.written += len(text)
	if p.written > maxOutput {
		p.abort(fmt.Errorf("stopped at the output limit of %d MiB", maxOutput>>20))
	} else if _, err := io.WriteString(p.to, text); err != nil {
		p.abort(fmt.Errorf("writing the output: %w", err))
	}
	raiseIfStopped(state)
}

func raiseIfStopped(state *lua.LState) {
	if err := state.Context().Err(); err != nil {
		state.RaiseError("%v", err)
	}
}

// print is Lua's print, except that it shows what is in a table.
func (p *printer) print(state *lua.LState) int {
	if p.json {
		return p.printJSON(state)
	}
	var line strings.Builder
	for i := 1; i <= state.GetTop() && line.Len() <= maxOutput; i++ {
		if i > 1 {
			line.WriteByte('\t')
		}
		value := state.Get(i)
		table, isTable := value.(*lua.LTable)
		switch {
		case state.GetMetaField(value, "__tostring") != lua.LNil:
			line.WriteString(state.ToStringMeta(value).String())
		case isTable && state.GetTop() == 1:
			p.columns(state, layOut(state, table))
			return 0
		case value.Type() == lua.LTString:
			line.WriteString(value.String())
		default:
			line.WriteString(inline(value))
		}
	}
	p.write(state, line.String()+"\n")
	return 0
}

// printJSON prints one line: a value, or an array of several.
func (p *printer) printJSON(state *lua.LState) int {
	values, err := copyStack(state, printLimits, nil)
	if err != nil {
		state.RaiseError("print: %v", err)
	}
	all := luavalue.Value{Kind: luavalue.Table, Items: values}
	if len(values) == 1 {
		all = values[0]
	}
	p.write(state, string(all.JSON())+"\n")
	return 0
}

func (p *printer) columns(state *lua.LState, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, text := range row {
			line.WriteString(runewidth.FillRight(text, widths[i]+2))
		}
		p.write(state, strings.TrimRight(line.String(), " ")+"\n")
	}
}

// layOut makes one or more rows of a table: one for each record in a list of
// records, and otherwise one for each key.
func layOut(state *lua.LState, table *lua.LTable) (rows [][]string) {
	heads := commonKeys(table)
	if len(heads) > 0 {
		rows = append(rows, heads)
	}
	for key, value := range entries(table) {
		raiseIfStopped(state)
		if len(heads) == 0 {
			rows = append(rows, []string{cell(key), cell(value)})
			continue
		}
		row := make([]string, len(heads))
		for i, head := range heads {
			row[i] = cell(value.(*lua.LTable).RawGetString(head))
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return [][]string{{"{}"}}
	}
	return rows
}

// commonKeys returns the fields of a list of records, or nil for any other table.
func commonKeys(list *lua.LTable) (keys []string) {
	if !isList(list) {
		return nil
	}
	for _, item := range entries(list) {
		record, ok := item.(*lua.LTable)
		if !ok {
			return nil
		}
		for key := range entries(record) {
			name := key.String()
			if slices.Contains(keys, name) {
				continue
			}
			if !identifier.MatchString(name) || len(keys) == maxColumns {
				return nil
			}
			keys = append(keys, name)
		}
	}
	return keys
}

// cell quotes a string only if it could move the cursor: it may be a player's.
func cell(value lua.LValue) string {
	if value == lua.LNil {
		return "-"
	}
	if text, ok := value.(lua.LString); ok && text != "" && utf8.ValidString(string(text)) &&
		!strings.ContainsFunc(string(text), func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return string(text)
	}
	return inline(value)
}

// inline writes a value on one line, much as Lua source would.
func inline(value lua.LValue) string { return string(appendInline(nil, value, 0)) }

func appendInline(b []byte, value lua.LValue, depth int) []byte {
	switch value := value.(type) {
	case lua.LString:
		return strconv.AppendQuote(b, string(value))
	case lua.LNumber:
		return append(b, luavalue.FormatNumber(float64(value))...)
	case *lua.LTable:
		return appendTable(b, value, depth)
	}
	return append(b, value.String()...)
}

func appendTable(b []byte, table *lua.LTable, depth int) []byte {
	b = append(b, '{')
	separator, place := "", lua.LNumber(0)
	for key, value := range entries(table) {
		b, separator = append(b, separator...), ", "
		if depth >= maxInlineDepth || len(b) > maxInlineBytes {
			return append(b, "...}"...)
		}
		place++
		switch {
		case key == place:
		case identifier.MatchString(lua.LVAsString(key)):
			b = append(b, key.String()+" = "...)
		default:
			b = append(appendInline(append(b, '['), key, depth+1), "] = "...)
		}
		b = appendInline(b, value, depth+1)
	}
	return append(b, '}')
}

// entries goes through a table's list part, and then its other keys in the order
// of insertion, which ForEach does not keep.
func entries(table *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		key, value := table.Next(lua.LNil)
		for key != lua.LNil && yield(key, value) {
			key, value = table.Next(key)
		}
	}
}

// isList reports whether the table's keys are 1 to n, for any n from 0.
func isList(table *lua.LTable) bool {
	place := lua.LNumber(0)
	for key := range entries(table) {
		place++
		if key != place {
			return false
		}
	}
	return true
}
