package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	// mirrorVariable names a Maven repository to download from, or is "off".
	mirrorVariable = "LAMINA_POSTGRES_MIRROR"
	// cacheVariable names the folder that keeps downloads.
	cacheVariable = "LAMINA_POSTGRES_CACHE"

	mavenCentral    = "https://repo1.maven.org/maven2"
	defaultMajor    = 17
	downloadTimeout = 10 * time.Minute
	maxDownload     = 256 << 20
)

// releases are the builds of zonky's embedded-postgres-binaries, by major version.
var releases = map[int]string{14: "14.18.0", 15: "15.13.0", 16: "16.9.0", 17: "17.5.0", 18: "18.0.0"}

// download returns binaries from the cache, and fetches them first if need be.
func (s *Server) download(ctx context.Context, major int) (install, error) {
	release, ok := releases[cmp.Or(major, defaultMajor)]
	if !ok {
		return install{}, errors.New("no download of that version is known")
	}
	cache, err := cacheDir()
	if err != nil {
		return install{}, err
	}
	artifact := "embedded-postgres-binaries-" + platform()
	dir := filepath.Join(cache, artifact+"-"+release)
	if _, err := os.Stat(dir); err != nil {
		mirror := cmp.Or(os.Getenv(mirrorVariable), mavenCentral)
		if mirror == "off" {
			return install{}, fmt.Errorf("%s is off", mirrorVariable)
		}
		s.options.Notify(fmt.Sprintf("downloading PostgreSQL %s to %s", release, cache))
		url := fmt.Sprintf("%s/io/zonky/test/postgres/%s/%s/%[2]s-%[3]s.jar", strings.TrimRight(mirror, "/"), artifact, release)
		jar, err := fetchVerified(ctx, url)
		if err != nil {
			return install{}, err
		}
		if err := unpackJar(jar, dir); err != nil {
			return install{}, err
		}
	}
	return probe(s.account, filepath.Join(dir, "bin"))
}

func cacheDir() (string, error) {
	if dir := os.Getenv(cacheVariable); dir != "" {
		return dir, nil
	}
	if os.Geteuid() == 0 {
		// The account that runs the binaries cannot reach root's home.
		return "/var/cache/lamina", nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "lamina"), err
}

// platform names this machine as the artifacts do.
func platform() string {
	renamed := map[string]string{"arm64": "arm64v8", "arm": "arm32v7", "386": "i386"}
	name := runtime.GOOS + "-" + cmp.Or(renamed[runtime.GOARCH], runtime.GOARCH)
	if _, err := os.Stat("/etc/alpine-release"); err == nil {
		name += "-alpine"
	}
	return name
}

// fetchVerified returns a file if it matches the SHA-256 published beside it.
func fetchVerified(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	published, err := fetch(ctx, url+".sha256")
	if err != nil {
		return nil, err
	}
	file, err := fetch(ctx, url)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(file)
	if fields := strings.Fields(string(published)); len(fields) == 0 || !strings.EqualFold(fields[0], hex.EncodeToString(sum[:])) {
		return nil, errors.New("the archive does not match its SHA-256 checksum")
	}
	return file, nil
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}
