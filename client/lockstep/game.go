package lockstep

// Game is a deterministic simulation: the same seed and the same frames must
// give the same state on every machine. It may not read a clock, use floating
// point or range over a map.
type Game interface {
	// Step plays one frame. After a rollback it is called again for frames
	// that it has played before, so it must have no effect outside the state.
	// It must accept any bytes as input, and may not keep or change the frame.
	Step(Frame)
	// Save returns the whole state, in memory that the game does not use again.
	Save() []byte
	// Load replaces the whole state. The bytes may come from another player,
	// so it must check them. It may not keep or change them.
	Load([]byte) error
	// Checksum is a hash of the whole state.
	Checksum() uint32
}

// Finite is a [Game] that comes to an end. Its players report the result to the server,
// which ends the match once a majority agrees.
type Finite interface {
	Game
	// MatchResult reports whether the game is over after a sealed frame, and with what result, of up to
	// 4,096 bytes. It must depend only on the state and the frame. Frames go on until the room
	// closes, and a player may load a later state, so the result must not change once there is one.
	MatchResult(frame uint32) (result []byte, over bool)
}

// Frame is all that happens to a game in one step. Apply Left, then Joined,
// then Inputs.
type Frame struct {
	Number       uint32  // the first frame is 1
	Joined, Left []int64 // in order of player id
	Inputs       []Input // one for each player in the match, in order of player id
}

// Input is what one player does in one frame. Empty data means no input.
type Input struct {
	Player int64
	Data   []byte
}
