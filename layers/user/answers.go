package user

import (
	"encoding/binary"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A client that still sends requests after answerTime has had the answers that came before,
// as its link would have stalled otherwise. Up to unheardBytes of later answers are kept.
// Of the earlier ones only the last few stay, and more of them if their requests wrote.
const (
	answerTime      = 500 * time.Millisecond
	unheardBytes    = 64 << 10
	heardReadBytes  = 1 << 10
	heardWriteBytes = 8 << 10

	// tagSize is how much of its request's digest is kept with an answer. It only has to
	// catch a client's mistake: if the tags match, the client gets an old answer, and nothing runs.
	tagSize = 4
)

// answers holds a player's latest answers, for requests that are resent.
type answers struct {
	reads, writes answerLog
	sentAt        time.Duration // by Config.Clock
}

// An answerLog holds frames whose bodies end with a tag.
type answerLog struct {
	frameLog
	// The client has had the answers before heard. Those before sent had left at sentAt.
	heard, sent mark
}

// keep adds the answer to the request with this digest.
func (a *answers) keep(frame []byte, request queue.Digest, wrote bool) {
	log, heardBytes := &a.reads, heardReadBytes
	if wrote {
		log, heardBytes = &a.writes, heardWriteBytes
	}
	if size := len(frame) + tagSize; !log.fits(size) {
		log.trim(min(unheardBytes, max(heardBytes, log.since(log.heard))))
	}
	kept := log.extend(len(frame) + tagSize)
	copy(kept[copy(kept, frame):], request[:])
	setLength(kept)
}

// find returns the answer that is kept under seq, or nil, and whether it is for the request with this digest.
func (a *answers) find(seq uint32, request queue.Digest) (frame []byte, same bool) {
	for _, log := range [...]*answerLog{&a.reads, &a.writes} {
		for h, kept := range log.all {
			if h.Seq == seq {
				end := len(kept) - tagSize
				frame = append(frame, kept[:end]...)
				setLength(frame)
				return frame, string(kept[end:]) == string(request[:tagSize])
			}
		}
	}
	return nil, false
}

// setLength makes a frame's header agree with its size.
func setLength(frame []byte) {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-packets.HeaderSize))
}

// noteLife takes a new request as a sign that earlier answers have arrived.
func (a *answers) noteLife(at time.Duration) {
	if at-a.sentAt >= answerTime {
		a.reads.heard, a.reads.sent = a.reads.sent, a.reads.end
		a.writes.heard, a.writes.sent = a.writes.sent, a.writes.end
		a.sentAt = at
	}
}
