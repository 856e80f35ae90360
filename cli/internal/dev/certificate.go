package dev

import "github.com/lamina-mmo/lamina/internal/base/selfsigned"

// keepCertificate gives the servers a certificate, which QUIC cannot do without,
// unless the user chose one.
func (c *cluster) keepCertificate() (err error) {
	if network := &c.shared.Network; network.Certificate == "" && network.Key == "" {
		network.Certificate, network.Key, err = selfsigned.Keep(c.Dir)
		c.ca = network.Certificate
	}
	return err
}
