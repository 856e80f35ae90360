package address_test

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/address"
)

func TestForms(t *testing.T) {
	for text, want := range map[string]string{
		"host:1": "host:1", "tcp://[::1]:1": "[::1]:1", "tls://host:1/": "tls://host:1",
		"ws://host:1": "ws://host:1/", "wss://host/one?a=b": "wss://host:443/one?a=b",
		"7000": "", "http://host:1": "", "tls://host": "", "tcp://host:1/path": "", "ws://": "", "host:65536": "", "ws://me@host:1": "",
	} {
		a, err := address.Parse(text)
		if (err != nil) != (want == "") || err == nil && a.String() != want {
			t.Errorf("%q gave %q (%v), want %q", text, a, err, want)
		}
	}
}

func TestOrigins(t *testing.T) {
	for _, tc := range []struct{ list, allowed, refused string }{
		{"", "http://localhost:5173 http://127.0.0.1 https://[::1]:8", "null https://example.com http://localhost.example.com"},
		{"file://", "file://", "null https://example.com http://localhost"},
		{"*", "null https://example.com", ""},
		{"https://Example.com:443/", "https://example.com", "http://example.com https://example.com:8 https://a.example.com http://localhost null"},
		{"https://*.example.com", "https://a.example.com https://a.b.example.com", "https://example.com https://badexample.com https://a.example.com.test"},
	} {
		origins, err := address.ParseOrigins(strings.Fields(tc.list))
		if err != nil {
			t.Fatal(err)
		}
		for pages, want := range map[string]bool{tc.allowed: true, tc.refused: false} {
			for page := range strings.FieldsSeq(pages) {
				if origins.Allow(page) != want {
					t.Errorf("%q allows %s: want %t", tc.list, page, want)
				}
			}
		}
	}
	for _, item := range []string{"example.com", "https://*example.com", "https://example.com/play", "https://*"} {
		if _, err := address.ParseOrigins([]string{item}); err == nil {
			t.Errorf("%q was taken as an origin", item)
		}
	}
}
