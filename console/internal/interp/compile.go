package interp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"github.com/lamina-mmo/lamina/internal/base/lua51"
)

func (s *session) compile(chunk Chunk) (*lua.LFunction, *Error) {
	code := chunk.Code
	if bytes.HasPrefix(code, []byte("#!")) {
		code = append([]byte("--"), code...)
	}
	var asExpression *Error
	if chunk.Echo {
		body, err := lua51.Load(s.state, io.MultiReader(strings.NewReader("return "), bytes.NewReader(code)), chunk.Name)
		if err == nil {
			return body, nil
		}
		asExpression = syntaxError(chunk, err)
	}
	body, err := lua51.Load(s.state, bytes.NewReader(code), chunk.Name)
	switch {
	case err == nil:
		return body, nil
	case asExpression != nil && asExpression.Incomplete:
		return nil, asExpression
	}
	return nil, syntaxError(chunk, err)
}

// syntaxError gives gopher-lua's complaints the form of its other errors.
func syntaxError(chunk Chunk, err error) *Error {
	if bad, ok := errors.AsType[*lua.CompileError](err); ok {
		return &Error{Message: fmt.Sprintf("%s:%d: %s", chunk.Name, bad.Line, bad.Message)}
	}
	bad, ok := errors.AsType[*parse.Error](err)
	switch {
	case !ok:
		return &Error{Message: chunk.Name + ": " + describe(err)}
	case bad.Pos.Line == parse.EOF:
		last := 1 + bytes.Count(bytes.TrimSpace(chunk.Code), []byte("\n"))
		return &Error{Message: fmt.Sprintf("%s:%d: %s at the end of the input", chunk.Name, last, bad.Message), Incomplete: true}
	}
	return &Error{Message: fmt.Sprintf("%s:%d: %s near %.40q", chunk.Name, bad.Pos.Line, bad.Message, bad.Token)}
}

func describe(err error) string {
	raised, ok := errors.AsType[*lua.ApiError](err)
	if !ok {
		return err.Error()
	}
	if table, ok := raised.Object.(*lua.LTable); ok {
		return inline(table)
	}
	return strings.TrimSpace(raised.Object.String())
}
