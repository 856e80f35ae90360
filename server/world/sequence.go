package world

// A sequence numbers what one shard sends, so that receivers can drop what has been overtaken without trusting any
// clock. Its upper half is random at each start of the server, and its lower half counts.
type sequence int64

func (s *sequence) next() int64 {
	*s++
	return int64(*s)
}

// overtaken reports whether a number comes before another of the same sequence. A number from
// another start of the server never does.
func overtaken(number, by int64) bool { return number>>32 == by>>32 && number < by }
