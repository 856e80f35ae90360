package lua51

import "strings"

// inSet takes a set with its brackets, such as "[^%s,a-f]".
func inSet(c byte, set string) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	found := false
	for set != "" && !found {
		switch {
		case set[0] == '%' && len(set) > 1:
			found, set = inNamedClass(c, set[1]), set[2:]
		case len(set) > 2 && set[1] == '-':
			found, set = set[0] <= c && c <= set[2], set[3:]
		default:
			found, set = set[0] == c, set[1:]
		}
	}
	return found != negated
}

// inNamedClass takes the character that follows %. One that names no class stands for itself.
func inNamedClass(c, name byte) bool {
	var found bool
	switch name {
	case 'a', 'A':
		found = isLower(c) || isUpper(c)
	case 'c', 'C':
		found = c < ' ' || c == 0x7f
	case 'd', 'D':
		found = isDigit(c)
	case 'l', 'L':
		found = isLower(c)
	case 'p', 'P':
		found = c > ' ' && c < 0x7f && !inNamedClass(c, 'w')
	case 's', 'S':
		found = strings.IndexByte(spaces, c) >= 0
	case 'u', 'U':
		found = isUpper(c)
	case 'w', 'W':
		found = isLower(c) || isUpper(c) || isDigit(c)
	case 'x', 'X':
		found = isDigit(c) || c >= 'a' && c <= 'f' || c >= 'A' && c <= 'F'
	case 'z', 'Z':
		found = c == 0
	default:
		return c == name
	}
	return found != isUpper(name)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
func isLower(c byte) bool { return c >= 'a' && c <= 'z' }
func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }
