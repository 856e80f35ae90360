package e2e

import (
	"os"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// block makes the file that the request names, and keeps the loop until it is gone.
func (*vitals) block(_ *user.Turn, req *blockReq) (*blockAck, error) {
	err := os.WriteFile(req.Text, nil, 0o600)
	for exists(req.Text) {
		time.Sleep(5 * time.Millisecond)
	}
	return new(blockAck), err
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

type (
	blockReq struct{ pb.CLGS_CHAT_REQ }
	blockAck struct{ pb.GSCL_CHAT_ACK }
)

func (*blockReq) NewAck() *blockAck { return new(blockAck) }

func (*blockReq) PacketInfo() packets.Info { return ct.Info(9060, "CLGS_BLOCK_REQ") }
func (*blockAck) PacketInfo() packets.Info { return ct.Info(9061, "GSCL_BLOCK_ACK") }
