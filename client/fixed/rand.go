package fixed

import "math/bits"

// Rand is a seeded generator, SFC32, which is not fit for secrets. The array is
// its whole state, which a game saves and loads with the rest of its own.
type Rand [4]uint32

// NewRand returns the generator for a seed.
func NewRand(seed uint64) Rand {
	r := Rand{0, uint32(seed), uint32(seed >> 32), 1}
	// Similar seeds begin alike.
	for range 12 {
		r.Uint32()
	}
	return r
}

// Uint32 returns the next 32 bits.
func (r *Rand) Uint32() uint32 {
	next := r[0] + r[1] + r[3]
	*r = Rand{r[1] ^ r[1]>>9, r[2] + r[2]<<3, bits.RotateLeft32(r[2], 21) + next, r[3] + 1}
	return next
}

// Below returns one of 0 to n-1, each as likely as another. If n is zero it returns zero, and draws nothing.
func (r *Rand) Below(n uint32) uint32 {
	if n == 0 {
		return 0
	}
	for {
		// The lowest 2^32 mod n draws would favour small results.
		if next := r.Uint32(); next >= -n%n {
			return next % n
		}
	}
}

// Between returns a number from low up to, but without, high. If there is none it returns low, and draws nothing.
func (r *Rand) Between(low, high Num) Num {
	if high <= low {
		return low
	}
	return low + Num(r.Below(uint32(high-low)))
}
