package progress_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/progress"
)

func TestOnlyASlowStepSaysWhatItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		for _, takes := range []time.Duration{time.Second, 15 * time.Second} {
			done := progress.Step(func(message string) { said = append(said, message) }, "building")
			time.Sleep(takes)
			done()
		}
		if want := []string{"building (2s so far)", "building (12s so far)"}; !slices.Equal(said, want) {
			t.Errorf("said %q, want %q", said, want)
		}
	})
}
