package network

import "github.com/rs/zerolog"

// gnetLog keeps gnet off standard output, and lowers its routine lines to trace.
// gnet has one logger for the whole process: that of the layer started last.
type gnetLog struct{ log zerolog.Logger }

func (g gnetLog) Debugf(format string, args ...any) { g.log.Trace().Msgf(format, args...) }
func (g gnetLog) Infof(format string, args ...any)  { g.log.Trace().Msgf(format, args...) }
func (g gnetLog) Warnf(format string, args ...any)  { g.log.Debug().Msgf(format, args...) }
func (g gnetLog) Errorf(format string, args ...any) { g.log.Error().Msgf(format, args...) }
func (g gnetLog) Fatalf(format string, args ...any) { g.log.Error().Msgf(format, args...) }
