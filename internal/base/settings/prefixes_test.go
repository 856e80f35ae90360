package settings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/settings"
)

func TestPrefixes(t *testing.T) {
	got := fmt.Sprint(settings.Prefixes([]string{"10.1.2.3/8", "::1", "::ffff:192.0.2.1"}))
	if want := "[10.0.0.0/8 ::1/128 192.0.2.1/32]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, key := range []string{"limits.exempt", "network.proxies"} {
		if _, err := settings.Load("", nil, []string{key + "=::1,10.0.0.0/33"}); err == nil || !strings.Contains(err.Error(), `"10.0.0.0/33" is neither`) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
