package lua51

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

const radiansPerDegree = float64(math.Pi) / 180

func mendMath(state *lua.LState) {
	functions := map[string]lua.LGFunction{
		"max": extreme(func(a, b float64) bool { return a > b }),
		"min": extreme(func(a, b float64) bool { return a < b }),
		"frexp": func(state *lua.LState) int {
			fraction, exponent := math.Frexp(checkNumber(state, 1))
			return push(state, lua.LNumber(fraction), lua.LNumber(exponent))
		},
		"ldexp": func(state *lua.LState) int {
			return push(state, lua.LNumber(math.Ldexp(checkNumber(state, 1), checkInt(state, 2))))
		},
		"modf": func(state *lua.LState) int {
			whole, fraction := math.Modf(checkNumber(state, 1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			return push(state, lua.LNumber(whole), lua.LNumber(fraction))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		functions[name] = func(state *lua.LState) int { return push(state, lua.LNumber(f(checkNumber(state, 1)))) }
	}
	for name, f := range map[string]func(a, b float64) float64{"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow} {
		functions[name] = func(state *lua.LState) int {
			return push(state, lua.LNumber(f(checkNumber(state, 1), checkNumber(state, 2))))
		}
	}
	// Each state has its own generator, which starts at a random place until the program seeds it.
	source := rand.NewPCG(rand.Uint64(), rand.Uint64())
	generator := rand.New(source)
	functions["random"] = func(state *lua.LState) int { return push(state, random(state, generator)) }
	functions["randomseed"] = func(state *lua.LState) int {
		source.Seed(uint64(checkInt(state, 1)), 0)
		return 0
	}
	state.SetFuncs(state.GetGlobal("math").(*lua.LTable), functions).RawSetString("huge", lua.LNumber(math.Inf(1)))
}

// log10 is exact for powers of ten. Go's gives 2.9999999999999996 for 1000.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(state *lua.LState) int {
		best := checkNumber(state, 1)
		for i := 2; i <= state.GetTop(); i++ {
			if number := checkNumber(state, i); beats(number, best) {
				best = number
			}
		}
		return push(state, lua.LNumber(best))
	}
}

func random(state *lua.LState, generator *rand.Rand) lua.LNumber {
	low := 1
	switch state.GetTop() {
	case 0:
		return lua.LNumber(generator.Float64())
	case 1:
	case 2:
		low = checkInt(state, 1)
	default:
		state.RaiseError("wrong number of arguments")
	}
	high := checkInt(state, state.GetTop())
	if high < low {
		state.ArgError(state.GetTop(), "interval is empty")
	}
	return lua.LNumber(low + generator.IntN(high-low+1))
}
