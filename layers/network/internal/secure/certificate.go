package secure

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// reloadInterval is how often the files are read. Comparing their contents sees a
// change however it was made: in place, by a rename or by moving a symbolic link.
const reloadInterval = time.Second

// A Certificate follows a pair of PEM files. Any goroutine may use its Config.
type Certificate struct {
	chainFile, keyFile string
	current            atomic.Pointer[tls.Certificate]
	chain, key         []byte // what current was made from
}

// LoadCertificate reads a certificate chain and its private key.
func LoadCertificate(chainFile, keyFile string) (*Certificate, error) {
	c := &Certificate{chainFile: chainFile, keyFile: keyFile}
	_, err := c.load()
	return c, err
}

// Config returns a configuration that serves the latest good certificate.
func (c *Certificate) Config() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}

// Watch follows the files until stop is closed. It logs each fault once.
func (c *Certificate) Watch(stop <-chan struct{}, log zerolog.Logger) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	var logged string
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		changed, err := c.load()
		if changed {
			log.Info().Str("file", c.chainFile).Msg("loaded a new TLS certificate")
		}
		if err == nil {
			logged = ""
		} else if err.Error() != logged {
			logged = err.Error()
			log.Error().Err(err).Msg("the old TLS certificate stays in use")
		}
	}
}

func (c *Certificate) load() (changed bool, err error) {
	chain, err := os.ReadFile(c.chainFile)
	if err != nil {
		return false, fmt.Errorf("cannot read the TLS certificate: %w", err)
	}
	key, err := os.ReadFile(c.keyFile)
	if err != nil {
		return false, fmt.Errorf("cannot read the TLS key: %w", err)
	}
	if c.current.Load() != nil && bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return false, fmt.Errorf("%s and %s are not a certificate and its key: %w", c.chainFile, c.keyFile, err)
	}
	c.chain, c.key = chain, key
	c.current.Store(&pair)
	return true, nil
}
