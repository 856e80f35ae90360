package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console/internal/interp"
	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

var functionName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$`)

// A Function is a Go function that Lua can call. It never changes, so sessions share it.
type Function struct {
	name, help   string
	fn           reflect.Value
	params       []param
	takesContext bool
	returnsError bool
	log          zerolog.Logger
}

type param struct {
	name string
	typ  reflect.Type
}

func (p param) optional() bool { return p.typ.Kind() == reflect.Pointer }

// NewFunction checks that fn can be called from Lua under name, beside others.
// params names its parameters, with commas between. A panic in fn goes to log.
func NewFunction(name, params, help string, fn any, others []*Function, log zerolog.Logger) (*Function, error) {
	if err := checkName(name, others); err != nil {
		return nil, err
	}
	f := &Function{name: name, help: help, fn: reflect.ValueOf(fn), log: log}
	if f.fn.Kind() != reflect.Func || f.fn.IsNil() {
		return nil, fmt.Errorf("want a function that is not nil, got %T", fn)
	}
	if err := f.readParams(strings.Fields(strings.ReplaceAll(params, ",", " "))); err != nil {
		return nil, err
	}
	return f, f.readResults()
}

func checkName(name string, others []*Function) error {
	if !functionName.MatchString(name) {
		return errors.New(`the name must look like "kick" or "players.kick"`)
	}
	for _, other := range others {
		if strings.HasPrefix(other.name+".", name+".") || strings.HasPrefix(name, other.name+".") {
			return fmt.Errorf("the name is taken by %s", other.name)
		}
	}
	if global, _, _ := strings.Cut(name, "."); interp.Builtin(global) {
		return fmt.Errorf("the name is taken by Lua's own %s", global)
	}
	return nil
}

func (f *Function) readParams(names []string) error {
	signature := f.fn.Type()
	if signature.IsVariadic() {
		return errors.New("the function must not be variadic; take a slice")
	}
	types := slices.Collect(signature.Ins())
	if len(types) > 0 && types[0] == reflect.TypeFor[context.Context]() {
		f.takesContext, types = true, types[1:]
	}
	if len(types) != len(names) {
		return fmt.Errorf("%d parameters are named, but the function takes %d from Lua", len(names), len(types))
	}
	for i, name := range names {
		p := param{name, types[i]}
		if err := luavalue.CheckDecode(p.typ); err != nil {
			return fmt.Errorf("parameter %s: %w", name, err)
		}
		if i > 0 && f.params[i-1].optional() && !p.optional() {
			return fmt.Errorf("parameter %s is required, but follows an optional one", name)
		}
		f.params = append(f.params, p)
	}
	return nil
}

func (f *Function) readResults() error {
	signature := f.fn.Type()
	for i := range signature.NumOut() {
		if i == signature.NumOut()-1 && signature.Out(i) == reflect.TypeFor[error]() {
			f.returnsError = true
		} else if err := luavalue.CheckEncode(signature.Out(i)); err != nil {
			return fmt.Errorf("result %d: %w", i+1, err)
		}
	}
	return nil
}

func (f *Function) usage() string {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		names[i] = p.name
		if p.optional() {
			names[i] = "[" + p.name + "]"
		}
	}
	return f.name + "(" + strings.Join(names, ", ") + ")"
}

// Call calls the function with the given name. If that fails once ctx has ended, the error says why ctx has.
func Call(ctx context.Context, functions []*Function, name string, args []luavalue.Value) ([]luavalue.Value, error) {
	i := slices.IndexFunc(functions, func(f *Function) bool { return f.name == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no function %s", name)
	}
	results, err := functions[i].call(ctx, args)
	if err != nil {
		return nil, cmp.Or(stopReason(ctx), err)
	}
	return results, nil
}

func (f *Function) call(ctx context.Context, args []luavalue.Value) (results []luavalue.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.log.Error().Str("function", f.name).Interface("panic", cause).Bytes("stack", debug.Stack()).
				Msg("a console function panicked")
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	in, err := f.arguments(ctx, args)
	if err != nil {
		return nil, err
	}
	out := f.fn.Call(in)
	if f.returnsError {
		if err, _ := out[len(out)-1].Interface().(error); err != nil {
			return nil, err
		}
		out = out[:len(out)-1]
	}
	for _, value := range out {
		result, err := luavalue.Of(value.Interface())
		if err != nil {
			return nil, fmt.Errorf("its result: %w", err)
		}
		results = append(results, result)
	}
	return results, nil
}

func (f *Function) arguments(ctx context.Context, args []luavalue.Value) (in []reflect.Value, err error) {
	if len(args) > len(f.params) {
		return nil, fmt.Errorf("too many arguments; call it as %s", f.usage())
	}
	if f.takesContext {
		in = append(in, reflect.ValueOf(ctx))
	}
	for i, p := range f.params {
		if i >= len(args) && !p.optional() {
			return nil, fmt.Errorf("parameter %s is missing; call it as %s", p.name, f.usage())
		}
		argument := reflect.New(p.typ).Elem()
		if i < len(args) {
			if err := luavalue.Decode(args[i], argument); err != nil {
				return nil, fmt.Errorf("parameter %s: %w", p.name, err)
			}
		}
		in = append(in, argument)
	}
	return in, nil
}
