// Package selfsigned makes the certificate that a cluster on loopback serves, and
// the trust that its clients need. It holds no state, so any goroutine may call it.
package selfsigned

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	lifetime = 365 * 24 * time.Hour
	// renewal is how long before its end a certificate is replaced.
	renewal = 30 * 24 * time.Hour
)

// Keep returns the PEM files of a certificate for loopback and its key. It makes
// them in dir, unless a good pair is there.
func Keep(dir string) (certificate, key string, err error) {
	certificate, key = filepath.Join(dir, "certificate.pem"), filepath.Join(dir, "key.pem")
	if kept, err := tls.LoadX509KeyPair(certificate, key); err == nil && time.Until(kept.Leaf.NotAfter) > renewal {
		return certificate, key, nil
	}
	if err := create(certificate, key); err != nil {
		return "", "", fmt.Errorf("making a certificate: %w", err)
	}
	return certificate, key, nil
}

// New returns a certificate and its key, which are kept nowhere.
func New() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Lamina on loopback"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(lifetime),
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}, err
}

func create(certificateFile, keyFile string) error {
	pair, err := New()
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		return err
	}
	return errors.Join(write(keyFile, "PRIVATE KEY", private), write(certificateFile, "CERTIFICATE", pair.Certificate[0]))
}

func write(file, kind string, der []byte) error {
	_ = os.Remove(file) // WriteFile would keep the mode of an existing file.
	return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

// Trust returns a client's configuration that trusts only the certificates in a PEM file.
func Trust(file string) (*tls.Config, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, nil
}
