package lua51

import (
	"crypto/rand"
	"io"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// helperPrefix begins the strings that stand for helpers until a chunk is compiled. It is random so
// that no string of a program's own is mistaken for one.
var helperPrefix = rand.Text()

// Load compiles a chunk. Its error is a [*parse.Error] or a [*lua.CompileError].
func Load(state *lua.LState, source io.Reader, name string) (*lua.LFunction, error) {
	chunk, err := parse.Parse(source, name)
	if err != nil {
		return nil, err
	}
	r := rewriter{name: name}
	chunk = r.block(chunk)
	if r.err != nil {
		return nil, r.err
	}
	proto, err := lua.Compile(chunk, name)
	if err != nil {
		return nil, err
	}
	linkHelpers(state, proto)
	return state.NewFunctionFromProto(proto), nil
}

// linkHelpers puts the helpers among the constants of compiled code. There they need no name, so a
// program can neither see them nor lose them through setfenv.
func linkHelpers(state *lua.LState, proto *lua.FunctionProto) {
	for i, constant := range proto.Constants {
		text, _ := constant.(lua.LString)
		if name, ok := strings.CutPrefix(string(text), helperPrefix); ok {
			proto.Constants[i] = state.NewFunction(helpers[name])
		}
	}
	for _, inner := range proto.FunctionPrototypes {
		linkHelpers(state, inner)
	}
}

func loadString(state *lua.LState) int {
	source := checkString(state, 1)
	return pushChunk(state, source, optString(state, 2, source))
}

// loadPieces is Lua's load.
func loadPieces(state *lua.LState) int {
	reader, name := state.CheckFunction(1), optString(state, 2, "=(load)")
	var source strings.Builder
	for {
		piece := call(state, reader)
		text, ok := asString(piece)
		switch {
		case !ok && piece != lua.LNil:
			return push(state, lua.LNil, lua.LString("reader function must return a string"))
		case text == "":
			return pushChunk(state, source.String(), name)
		}
		source.WriteString(text)
	}
}

func pushChunk(state *lua.LState, source, name string) int {
	function, err := Load(state, strings.NewReader(source), chunkName(name))
	if err != nil {
		return push(state, lua.LNil, lua.LString(strings.TrimSpace(err.Error())))
	}
	return push(state, function)
}

// chunkName returns what error messages call a chunk that a program has loaded.
func chunkName(name string) string {
	const longest = 43
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return name[1:]
	}
	line, _, cut := strings.Cut(name, "\n")
	if cut || len(line) > longest {
		line = line[:min(len(line), longest)] + "..."
	}
	return `[string "` + line + `"]`
}
