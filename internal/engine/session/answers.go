package session

import (
	"encoding/binary"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// If a client still sends requests answerTime after an answer, it has received that answer, because its
// connection would have stalled otherwise. Up to unheardBytes of the answers that it may not have are kept.
// Of those that it has, only the last few are kept, and more of them if their requests wrote.
const (
	answerTime      = 500 * time.Millisecond
	unheardBytes    = 64 << 10
	heardReadBytes  = 1 << 10
	heardWriteBytes = 8 << 10

	tagSize = 4 // of the tag of its request, which is kept with each answer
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

// keep adds the answer to the request with this tag.
func (a *answers) keep(frame []byte, tag uint32, wrote bool) {
	log, heardBytes := &a.reads, heardReadBytes
	if wrote {
		log, heardBytes = &a.writes, heardWriteBytes
	}
	if size := len(frame) + tagSize; !log.fits(size) {
		log.trim(min(unheardBytes, max(heardBytes, log.since(log.heard))))
	}
	kept := log.extend(len(frame) + tagSize)
	binary.BigEndian.PutUint32(kept[copy(kept, frame):], tag)
	setLength(kept)
}

// find returns the answer that is kept under seq, or nil, and whether it is for the request with this tag.
func (a *answers) find(seq uint32, tag uint32) (frame []byte, same bool) {
	for _, log := range [...]*answerLog{&a.reads, &a.writes} {
		for h, kept := range log.all {
			if h.Seq == seq {
				end := len(kept) - tagSize
				frame = append(frame, kept[:end]...)
				setLength(frame)
				return frame, binary.BigEndian.Uint32(kept[end:]) == tag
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
