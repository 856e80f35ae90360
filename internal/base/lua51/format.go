package lua51

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var (
	directivePattern = regexp.MustCompile(`^([-+ #0]{0,5})([1-9]\d?)?(\.\d{0,2})?([cdiouxXeEfgGqs])`)
	quoting          = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)
)

// A directive is what follows a % in a format. Its precision includes the point.
type directive struct{ flags, width, precision, verb string }

// format is string.format, which follows C's printf where Go's differs.
func format(state *lua.LState) int {
	var result strings.Builder
	rest, argument := checkString(state, 1), 1
	for {
		before, after, found := strings.Cut(rest, "%")
		result.WriteString(before)
		if !found {
			return push(state, lua.LString(result.String()))
		}
		if strings.HasPrefix(after, "%") {
			result.WriteByte('%')
			rest = after[1:]
			continue
		}
		parts := directivePattern.FindStringSubmatch(after)
		if parts == nil {
			state.RaiseError("invalid option '%%%.4s' to 'format'", after)
		}
		argument++
		result.WriteString(directive{parts[1], parts[2], parts[3], parts[4]}.apply(state, argument))
		rest = after[len(parts[0]):]
	}
}

func (d directive) apply(state *lua.LState, argument int) string {
	switch d.verb {
	case "q":
		return `"` + quoting.Replace(checkString(state, argument)) + `"`
	case "c":
		return d.pad(string([]byte{byte(checkInt(state, argument))}))
	case "s":
		text := checkString(state, argument)
		if d.precision != "" {
			most, _ := strconv.Atoi(d.precision[1:])
			text = text[:min(len(text), most)]
		}
		return d.pad(text)
	case "d", "i":
		d.verb = "d"
		return d.print(int64(checkNumber(state, argument)))
	case "o", "u", "x", "X":
		return d.unsigned(checkNumber(state, argument))
	}
	return d.float(checkNumber(state, argument))
}

func (d directive) unsigned(number float64) string {
	bits := uint64(int64(number))
	if number > 0 {
		bits = uint64(number)
	}
	d.flags = strings.ReplaceAll(strings.ReplaceAll(d.flags, "+", ""), " ", "")
	if bits == 0 {
		d.flags = strings.ReplaceAll(d.flags, "#", "")
	}
	switch width, _ := strconv.Atoi(d.width); {
	case d.verb == "u":
		d.verb = "d"
	case d.verb != "o" && d.has("#") && d.has("0") && !d.has("-") && d.precision == "":
		d.width = strconv.Itoa(max(1, width-len("0x"))) // Go leaves the prefix out of a width that it fills with zeros.
	}
	return d.print(bits)
}

func (d directive) float(number float64) string {
	if !math.IsNaN(number) && !math.IsInf(number, 0) {
		d.precision = cmp.Or(d.precision, ".6")
		return d.print(number)
	}
	text := formatNumber(number)
	if d.has("+") && text[0] != '-' {
		text = "+" + text
	}
	if isUpper(d.verb[0]) {
		text = strings.ToUpper(text)
	}
	return d.pad(text)
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (d directive) print(number any) string {
	return fmt.Sprintf("%"+d.flags+d.width+d.precision+d.verb, number)
}

// pad counts bytes, where Go would count characters.
func (d directive) pad(text string) string {
	width, _ := strconv.Atoi(d.width)
	padding := strings.Repeat(" ", max(0, width-len(text)))
	if d.has("-") {
		return text + padding
	}
	return padding + text
}
