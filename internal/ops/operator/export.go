package operator

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/lamina-mmo/lamina/internal/base/luavalue"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

var (
	contextType = reflect.TypeFor[context.Context]()
	errorType   = reflect.TypeFor[error]()
)

// An Export is [Operator.ExportTurn], for a feature that has commands.
type Export = func(name, params, help string, fn any)

// ExportTurn is Console.Export for a function whose first parameter is a *user.Turn.
// Each call runs as a turn of no player.
func (o *Operator) ExportTurn(name, params, help string, fn any) {
	signature := reflect.TypeOf(fn)
	if signature == nil || signature.Kind() != reflect.Func || signature.NumIn() == 0 || signature.In(0) != reflect.TypeFor[*user.Turn]() {
		panic(fmt.Sprintf("console: cannot export %s: want a function that takes a *user.Turn first, got %T", name, fn))
	}
	in, out := slices.Collect(signature.Ins()), slices.Collect(signature.Outs())
	in[0] = contextType
	out = slices.DeleteFunc(out, func(t reflect.Type) bool { return t == errorType })
	for i, t := range out {
		if err := luavalue.CheckEncode(t); err != nil {
			panic(fmt.Sprintf("console: cannot export %s: result %d: %v", name, i+1, err))
		}
		out[i] = reflect.TypeFor[luavalue.Value]()
	}
	outer := reflect.FuncOf(in, append(out, errorType), signature.IsVariadic())
	o.Console.Export(name, params, help, reflect.MakeFunc(outer, func(args []reflect.Value) (results []reflect.Value) {
		values, err := builtin.Do(args[0].Interface().(context.Context), o.shard, func(t *user.Turn) ([]luavalue.Value, error) {
			return copyResults(reflect.ValueOf(fn).Call(append([]reflect.Value{reflect.ValueOf(t)}, args[1:]...)))
		})
		if err != nil {
			values = make([]luavalue.Value, len(out))
		}
		for _, value := range values {
			results = append(results, reflect.ValueOf(value))
		}
		return append(results, reflect.ValueOf(&err).Elem())
	}).Interface())
}

// copyResults runs inside the turn, so a function may return the game's own maps.
func copyResults(results []reflect.Value) (values []luavalue.Value, err error) {
	for _, result := range results {
		if result.Type() != errorType {
			value, err := luavalue.Of(result.Interface())
			if err != nil {
				return nil, fmt.Errorf("its result: %w", err)
			}
			values = append(values, value)
		} else if !result.IsNil() {
			return nil, result.Interface().(error)
		}
	}
	return values, nil
}
