//go:build linux

package postgres

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"
)

// jarOf packs scripts as the real artifacts pack programs.
func jarOf(t *testing.T, scripts map[string]string) []byte {
	var jar bytes.Buffer
	outer := zip.NewWriter(&jar)
	compressed := must(xz.NewWriter(must(outer.Create("postgres-linux-x86_64.txz"))(t)))(t)
	inner := tar.NewWriter(compressed)
	for name, script := range scripts {
		check(t, inner.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(script))}))
		must(inner.Write([]byte(script)))(t)
	}
	check(t, inner.WriteHeader(&tar.Header{Name: "bin/postmaster", Typeflag: tar.TypeSymlink, Linkname: "postgres"}))
	check(t, errors.Join(inner.Close(), compressed.Close(), outer.Close()))
	return jar.Bytes()
}

// onlyMirror hides every installation, and serves jar with the checksum of summed.
func onlyMirror(t *testing.T, jar, summed []byte) (mirror *httptest.Server, cache string) {
	path := fmt.Sprintf("/io/zonky/test/postgres/embedded-postgres-binaries-%s/17.5.0/embedded-postgres-binaries-%[1]s-17.5.0.jar", platform())
	routes := http.NewServeMux()
	if jar != nil {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(jar) })
		routes.HandleFunc(path+".sha256", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, "%x\n", sha256.Sum256(summed)) })
	}
	mirror = httptest.NewServer(routes)
	cache = must(os.MkdirTemp("", ""))(t)
	check(t, os.Chmod(cache, 0o755))
	places := usualPlaces
	t.Cleanup(func() {
		usualPlaces = places
		mirror.Close()
		check(t, os.RemoveAll(cache))
	})
	usualPlaces = nil
	for name, value := range map[string]string{"PATH": "", binVariable: "", mirrorVariable: mirror.URL, cacheVariable: cache} {
		t.Setenv(name, value)
	}
	return mirror, cache
}

func TestDownloadIsRunAndCached(t *testing.T) {
	installed := start(t, Options{})
	scripts := map[string]string{}
	for _, program := range []string{"initdb", "postgres"} {
		scripts["bin/"+program] = fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", installed.Bin(program))
	}
	jar := jarOf(t, scripts)
	mirror, cache := onlyMirror(t, jar, jar)

	var notices []string
	options := Options{Notify: func(message string) { notices = append(notices, message) }}
	server := start(t, options)
	query(t, server, "SELECT 'up'")
	if bin := must(filepath.EvalSymlinks(server.Bin("postmaster")))(t); !strings.HasPrefix(bin, cache) {
		t.Errorf("it runs %s", bin)
	}
	mirror.Close()
	start(t, options)
	if len(notices) != 1 {
		t.Errorf("want one download, got %q", notices)
	}
}

func TestFailedDownloadSaysWhatToInstall(t *testing.T) {
	good, escaping := jarOf(t, nil), jarOf(t, map[string]string{"../outside": ""})
	for want, c := range map[string]struct{ jar, summed []byte }{
		"404 Not Found":              {},
		"does not match its SHA-256": {good[1:], good},
		"not a valid zip":            {[]byte("<html>"), []byte("<html>")},
		"path escapes":               {escaping, escaping},
	} {
		t.Run(want, func(t *testing.T) {
			_, cache := onlyMirror(t, c.jar, c.summed)
			_, err := Start(t.Context(), Options{})
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "apt install postgresql") {
				t.Errorf("got %v", err)
			}
			if left := must(os.ReadDir(cache))(t); len(left) != 0 {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}
