package fixed

// Angles are in turns, so One is a full circle, and reducing an angle is exact.
const (
	halfTurn    = One / 2
	quarterTurn = One / 4
)

// Coefficients of odd polynomials on [0, 1], highest power first.
var (
	// sin(x*pi/2), times 2^22.
	sineTerms = [...]int64{-15, 673, -19637, 334255, -2709370, 6588397}
	// atan(x)/(2*pi), times 2^24.
	arctanTerms = [...]int64{55633, -227320, 481008, -881958, 2669819}
)

// Sin returns the sine of an angle in turns, to within 1/65,536.
func Sin(angle Num) Num {
	x := int64(angle & (halfTurn - 1))
	x = min(x, int64(halfTurn)-x)
	var sum int64
	for _, term := range sineTerms {
		sum = term + sum*x*x/(1<<28)
	}
	sine := Num((sum*x + 1<<19) / (1 << 20))
	if angle&halfTurn != 0 {
		return -sine
	}
	return sine
}

// Cos returns the cosine of an angle in turns, to within 1/65,536.
func Cos(angle Num) Num { return Sin(angle + quarterTurn) }

// Atan2 returns the angle of (x, y), from -1/2 to 1/2 of a turn and to within 1/65,536. That of (0, 0) is zero.
func Atan2(y, x Num) Num {
	if x == 0 && y == 0 {
		return 0
	}
	across, up := magnitude(x), magnitude(y)
	slope := min(across, up) << 20 / max(across, up)
	square := slope * slope >> 20
	var sum int64
	for _, term := range arctanTerms {
		sum = term + sum*square/(1<<20)
	}
	angle := Num((sum*slope + 1<<27) / (1 << 28))
	if up > across {
		angle = quarterTurn - angle
	}
	if x < 0 {
		angle = halfTurn - angle
	}
	if y < 0 {
		return -angle
	}
	return angle
}

func magnitude(a Num) int64 { return max(int64(a), -int64(a)) }
