package engine

import (
	"crypto/sha256"
	"hash/crc32"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A player's request is identified by its whole frame, in two ways.
//
// Its digest goes into the receipts of its writes. A client must not be able to find two frames
// with one digest, as the second would be credited with the first one's writes. Its tag is kept
// with its answer, and only has to catch a client's mistake: if two tags match, the client gets
// an old answer, and nothing runs.
//
// The digest costs a tenth of a small request, and most requests end without needing one. So a
// request that starts at once gets its digest only when it writes or waits. Until then no further
// frame is read, so its own is still in hand.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// identify gives its tag to the request that has just been read from frame. p may be nil.
func (r *reading) identify(it *item, frame []byte, p *player) {
	if _, secret := it.packet.(*pb.CLGS_SET_PASSWORD_REQ); secret {
		// Receipts store the digest, and a password could be guessed from it at great speed.
		frame = []byte(it.handler.Info.Name)
	}
	it.tag, it.undigested, r.request = crc32.Checksum(frame, castagnoli), true, frame
	if p == nil || p.mailbox.busy || uint32(it.seq) <= p.memory.Requests.Highest() {
		r.digest(it)
	}
}

// digest gives a request its digest, if that has been put off.
func (r *reading) digest(it *item) {
	if it.undigested {
		sum := sha256.Sum256(r.request)
		it.digest, it.undigested = queue.Digest(sum[:len(it.digest)]), false
	}
}
