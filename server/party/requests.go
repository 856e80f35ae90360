package party

import (
	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func (*member) invite(t *user.Turn, req *pb.CLGS_PARTY_INVITE_REQ) (*pb.GSCL_PARTY_INVITE_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_INVITE, OtherName: req.Name})
}

func (*member) join(t *user.Turn, req *pb.CLGS_PARTY_JOIN_REQ) (*pb.GSCL_PARTY_JOIN_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_JOIN, PartyId: req.PartyId})
}

func (*member) decline(t *user.Turn, req *pb.CLGS_PARTY_DECLINE_REQ) (*pb.GSCL_PARTY_DECLINE_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_DECLINE, PartyId: req.PartyId})
}

func (*member) leave(t *user.Turn, req *pb.CLGS_PARTY_LEAVE_REQ) (*pb.GSCL_PARTY_LEAVE_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_LEAVE})
}

func (*member) kick(t *user.Turn, req *pb.CLGS_PARTY_KICK_REQ) (*pb.GSCL_PARTY_KICK_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_KICK, OtherName: req.Name})
}

func (*member) promote(t *user.Turn, req *pb.CLGS_PARTY_PROMOTE_REQ) (*pb.GSCL_PARTY_PROMOTE_ACK, error) {
	return req.NewAck(), ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_PROMOTE, OtherName: req.Name})
}

func ask(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) error {
	req.Player, req.PlayerName = t.Player(), t.Name()
	_, err := user.Ask(t, user.Center(), req)
	return err
}
