package center

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/node"
)

const (
	// writePatience cuts off a frozen server or peer before much has piled up for it.
	writePatience = 2 * time.Second
	routeUser     = "center"
)

// natsOptions describes a server that drops messages for whoever falls behind, as
// the default is to slow down their senders.
func natsOptions(s settings.Settings) (o *natsd.Options, err error) {
	if s.Cluster.CA != "" && s.Cluster.Certificate == "" {
		return nil, errors.New("cluster.ca insists on TLS, for which a center needs cluster.certificate and cluster.key")
	}
	o = &natsd.Options{Authorization: s.Cluster.Secret, NoSigs: true, WriteDeadline: writePatience, NoFastProducerStall: true}
	o.Host, o.Port = hostPort(s.Center.Listen)
	o.TLSConfig, err = node.ClusterTLS(s.Cluster)
	if err != nil || len(s.Center.Peers) == 0 {
		return o, err
	}
	// A digest is safe in a URL, whatever the secret is made of.
	password := fmt.Sprintf("%x", sha256.Sum256([]byte("lamina routes "+s.Cluster.Secret)))
	o.Cluster = natsd.ClusterOpts{
		Name: "lamina", Username: routeUser, Password: password,
		NoAdvertise:  true, // cluster.urls knows better how a center is reached
		PoolSize:     -1,   // one connection to each peer
		PingInterval: time.Second, MaxPingsOut: 2, WriteDeadline: writePatience, WriteTimeout: natsd.WriteTimeoutPolicyClose,
	}
	o.Cluster.Host, o.Cluster.Port = hostPort(s.Center.ListenRoutes)
	if o.TLSConfig != nil {
		o.Cluster.TLSConfig = o.TLSConfig.Clone()
		o.Cluster.TLSConfig.ClientAuth, o.Cluster.TLSConfig.ClientCAs = tls.RequireAndVerifyClientCert, o.TLSConfig.RootCAs
	}
	for _, peer := range s.Center.Peers {
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats-route", User: url.UserPassword(routeUser, password), Host: peer})
	}
	return o, nil
}

// hostPort splits an address that the settings have checked.
func hostPort(address string) (host string, port int) {
	host, portText, _ := net.SplitHostPort(address)
	port, _ = strconv.Atoi(portText)
	return host, cmp.Or(port, natsd.RANDOM_PORT) // to NATS, 0 is its default port
}

// startNATS runs this center's part of the message bus.
func startNATS(s settings.Settings, log zerolog.Logger) (*natsd.Server, error) {
	options, err := natsOptions(s)
	if err != nil {
		return nil, err
	}
	ns, err := natsd.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	logger := &natsLogger{log: log.With().Str("part", "nats").Logger().Sample(&zerolog.BurstSampler{Burst: 5, Period: 10 * time.Second}), fatal: make(chan error, 1)}
	ns.SetLogger(logger, false, false)
	ns.Start()
	select {
	case err = <-logger.fatal:
	default:
		if !ns.ReadyForConnections(10 * time.Second) {
			err = errors.New("embedded NATS did not start")
		}
	}
	if err != nil {
		setting := "center.listen"
		if ns.Addr() != nil { // that one is bound
			setting = "center.listen_routes"
		}
		ns.Shutdown()
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return ns, nil
}

// natsLogger passes on what is worth an operator's attention. NATS reports a
// taken port only through Fatalf.
type natsLogger struct {
	log   zerolog.Logger
	fatal chan error
}

func (l *natsLogger) Tracef(string, ...any)             {}
func (l *natsLogger) Debugf(string, ...any)             {}
func (l *natsLogger) Noticef(string, ...any)            {}
func (l *natsLogger) Warnf(format string, args ...any)  { l.log.Warn().Msgf(format, args...) }
func (l *natsLogger) Errorf(format string, args ...any) { l.log.Warn().Msgf(format, args...) }

func (l *natsLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			err = cause
		}
	}
	select {
	case l.fatal <- err:
	default:
	}
}
