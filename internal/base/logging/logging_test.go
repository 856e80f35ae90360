package logging_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/internal/base/settings"
)

func TestFormatsAndALiveChangeOfLevel(t *testing.T) {
	for format, want := range map[string]string{
		"auto": `^\{"level":"debug","n":1,"time":"[^"]+\.\d{3}[^"]+","message":"shown"\}\n$`,
		"text": `^[\d:.]{12} DBG shown n=1\n$`,
	} {
		out, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		log := logging.New(settings.Log{Level: "warn", Format: format}, out)
		log.Info().Msg("hidden")
		zerolog.SetGlobalLevel(zerolog.DebugLevel)
		log.Debug().Int("n", 1).Msg("shown")
		_ = out.Close()
		if got, err := os.ReadFile(out.Name()); err != nil || !regexp.MustCompile(want).Match(got) {
			t.Errorf("format %s wrote %q, %v", format, got, err)
		}
	}
}
