package interp

import (
	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

// The parent writes Orders to the interpreter's standard input, and reads Reports
// from its standard output, both with encoding/gob:
//
//	parent                       interpreter
//	                        <--  Greeting, as a line of text
//	Setup                   -->
//	Command                 -->
//	                        <--  Output, any number
//	                        <--  Call, any number
//	Answer, for each Call   -->
//	Stop, maybe             -->
//	                        <--  Done
const (
	// Variable, set in its environment, makes the binary an interpreter.
	Variable = "LUA_INTERPRETER_OF_LAMINA"
	// Greeting is the interpreter's first line. The parent skips what other packages print before it.
	Greeting = "the Lua interpreter is ready"
)

// An Order has one of its fields set.
type Order struct {
	Setup   *Setup
	Command *Command
	Answer  *Answer
	Stop    string // why the running command must end
}

// Setup is the first order.
type Setup struct {
	Functions   []Declaration
	MemoryBytes int
}

// A Declaration is what the interpreter knows of an exported function.
type Declaration struct{ Name, Usage, Help string }

// A Command runs a chunk, or else calls a callback, or else completes a word.
type Command struct {
	Chunk    *Chunk
	Callback luavalue.Callback
	Args     []luavalue.Value
	Complete string
}

// A Chunk is Lua source to run.
type Chunk struct {
	Name string // for error messages
	Code []byte
	Echo bool // Code may be an expression
	Keep bool // report its values, in place of printing them
	JSON bool // print in JSON
}

// An Answer is the outcome of a Call.
type Answer struct {
	Values []luavalue.Value
	Error  *Error
}

// A Report is output, a call or the end of a command.
type Report struct {
	Output []byte
	Call   string
	Done   bool
	Values []luavalue.Value // the call's arguments, or the chunk's results
	Names  []string         // completions
	Error  *Error
}

// An Error is why a command failed.
type Error struct {
	Message    string
	Incomplete bool // the source ends too soon, so more lines could mend it
}

func (e *Error) Error() string { return e.Message }
