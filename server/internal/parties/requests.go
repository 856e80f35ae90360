package parties

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func (p *parties) invite(m *member, t *user.Turn, req *pb.CLGS_PARTY_INVITE_REQ) (*pb.GSCL_PARTY_INVITE_ACK, error) {
	if err := p.invitations.Take(t, 1); err != nil {
		return nil, err
	}
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_INVITE, OtherName: req.Name})
}

func (m *member) withdraw(t *user.Turn, req *pb.CLGS_PARTY_WITHDRAW_REQ) (*pb.GSCL_PARTY_WITHDRAW_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_WITHDRAW, OtherName: req.Name})
}

func (m *member) join(t *user.Turn, req *pb.CLGS_PARTY_JOIN_REQ) (*pb.GSCL_PARTY_JOIN_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_JOIN, PartyId: req.PartyId})
}

func (m *member) decline(t *user.Turn, req *pb.CLGS_PARTY_DECLINE_REQ) (*pb.GSCL_PARTY_DECLINE_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_DECLINE, PartyId: req.PartyId})
}

func (m *member) leave(t *user.Turn, req *pb.CLGS_PARTY_LEAVE_REQ) (*pb.GSCL_PARTY_LEAVE_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_LEAVE})
}

func (m *member) kick(t *user.Turn, req *pb.CLGS_PARTY_KICK_REQ) (*pb.GSCL_PARTY_KICK_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_KICK, OtherName: req.Name})
}

func (m *member) promote(t *user.Turn, req *pb.CLGS_PARTY_PROMOTE_REQ) (*pb.GSCL_PARTY_PROMOTE_ACK, error) {
	return req.NewAck(), m.ask(t, &clusterpb.GSCS_PARTY_REQ{Action: clusterpb.GSCS_PARTY_REQ_PROMOTE, OtherName: req.Name})
}

// ask passes a request to the center. The answer brings the player's new roster, as the
// center's own message about it may come after the client's next request.
func (m *member) ask(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) error {
	req.Player, req.PlayerName = t.Player(), t.Name()
	ack, err := user.Ask(t, builtin.Center(), req)
	if err != nil || ack.Roster == nil {
		return err
	}
	return m.changed(t, ack.Roster)
}
