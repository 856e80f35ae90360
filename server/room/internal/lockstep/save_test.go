package lockstep

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
)

func TestAPanicInSaveCostsOnlyThatSave(t *testing.T) {
	var logged strings.Builder
	var saved []byte
	log, server := zerolog.New(zerolog.SyncWriter(&logged)), NewServer(prometheus.NewRegistry())
	kind := server.NewKind(Rules{})
	kind.Save = func(room string, file []byte) error {
		if room == "first" {
			panic("a fault of the game's")
		}
		saved = file
		return nil
	}
	kind.save(log, "first", nil)
	kind.save(log, "second", []byte("a match"))
	if err := server.FinishSaves(); err != nil || string(saved) != "a match" || !strings.Contains(logged.String(), "a fault of the game's") {
		t.Errorf("got %v, the file %q, and the log %s", err, saved, &logged)
	}
}
