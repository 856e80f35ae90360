package chat

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server/internal/parties"
	"github.com/lamina-mmo/lamina/server/internal/social"
)

const maxBlocks = 1000

// Blocks reports whether one player blocks another. Either may be offline, or on another server. Call it
// in any turn that can wait: it reads the database, unless the blocker is on the turn's shard.
func Blocks(t *user.Turn, blocker, other int64) (bool, error) {
	if record := social.Find(t, blocker); record != nil {
		return slices.Contains(record.Blocked, other), nil
	}
	return user.Await(t, procs.PlayerBlocks{BlockerID: blocker, OtherID: other})
}

func applyBlocks(t *user.Turn, _, record *procs.Social) {
	builtin.Turn(t).Ignore(record.Blocked)
}

func (c *chat) block(t *user.Turn, req *pb.CLGS_BLOCK_REQ) (*pb.GSCL_BLOCK_ACK, error) {
	ended, err := social.Change(t, c.records, procs.BlockPlayer{PlayerID: t.Player(), NameKey: user.NameKey(req.Name), Most: maxBlocks})
	if ended.WasContact {
		social.Nudge(t, ended.Blocked)
	}
	parties.Withdraw(t, ended.Withdrawn)
	return req.NewAck(), err
}

func (c *chat) unblock(t *user.Turn, req *pb.CLGS_UNBLOCK_REQ) (*pb.GSCL_UNBLOCK_ACK, error) {
	_, err := social.Change(t, c.records, procs.UnblockPlayer{PlayerID: t.Player(), NameKey: user.NameKey(req.Name)})
	return req.NewAck(), err
}

func (*chat) listBlocks(t *user.Turn, _ *pb.CLGS_BLOCK_LIST_REQ) (*pb.GSCL_BLOCK_LIST_ACK, error) {
	names, err := user.Await(t, procs.BlockedNames{PlayerID: t.Player()})
	return &pb.GSCL_BLOCK_LIST_ACK{Names: names}, err
}
