package session_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAResumeCannotAcknowledgeAPushThatWasNeverNumbered(t *testing.T) {
	for lastPush, want := range map[uint32]session.PushState{0: session.PushPending, 1: session.PushSeen, 50: session.PushLost} {
		var pushes session.Pushes
		pushes.Add(packets.AppendFrame(nil, &pb.GSCL_CHAT_NOT{Text: "hello"}, 0))
		whisper := pushes.Watch(0)
		if next := pushes.Resume(lastPush, false); whisper.State != want || next.Complete != (want != session.PushLost) {
			t.Errorf("after a resume from push %d, the state is %d, and the resume is %+v", lastPush, whisper.State, next)
		}
	}
}
