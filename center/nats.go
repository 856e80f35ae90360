package center

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
)

// startNATS runs the cluster's message bus in this process.
func startNATS(listen, secret string, log zerolog.Logger) (*natsd.Server, error) {
	host, portText, err := net.SplitHostPort(listen)
	if err != nil {
		return nil, fmt.Errorf("center.listen: %w", err)
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("center.listen: %w", err)
	}
	if port == 0 {
		port = natsd.RANDOM_PORT // to NATS, 0 is its default port
	}
	ns, err := natsd.NewServer(&natsd.Options{
		Host: host, Port: port, Authorization: secret, NoSigs: true,
		// A frozen server is cut off before it can hold up the others for long.
		WriteDeadline: 2 * time.Second,
	})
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
		ns.Shutdown()
		return nil, fmt.Errorf("center.listen: %w", err)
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
