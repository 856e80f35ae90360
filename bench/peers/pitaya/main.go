// Command pitaya is an echo on Pitaya's ordinary handler path, with protobuf
// bodies. It is a module of its own, as Pitaya needs old versions of libraries
// that Lamina also uses. Pitaya's dispatch goroutines call the handler.
package main

import (
	"context"
	"flag"

	"github.com/golang/protobuf/ptypes/wrappers"
	"github.com/sirupsen/logrus"
	"github.com/topfreegames/pitaya/v2"
	"github.com/topfreegames/pitaya/v2/acceptor"
	"github.com/topfreegames/pitaya/v2/component"
	"github.com/topfreegames/pitaya/v2/config"
	wrapper "github.com/topfreegames/pitaya/v2/logger/logrus"
	"github.com/topfreegames/pitaya/v2/serialize/protobuf"
)

// Bench is exported because Pitaya finds handlers by reflection.
type Bench struct{ component.Base }

// Echo serves the route b.Echo.
func (*Bench) Echo(_ context.Context, req *wrappers.BytesValue) (*wrappers.BytesValue, error) {
	return &wrappers.BytesValue{Value: req.Value}, nil
}

func main() {
	addr := flag.String("addr", "127.0.0.1:7300", "where to listen")
	flag.Parse()

	log := logrus.New()
	log.SetLevel(logrus.FatalLevel)
	pitaya.SetLogger(wrapper.NewWithLogger(log))

	settings := config.NewDefaultBuilderConfig()
	settings.PitayaConfig.MessageCompression = false
	builder := pitaya.NewDefaultBuilder(true, "bench", pitaya.Standalone, map[string]string{}, settings)
	builder.Serializer = protobuf.NewSerializer()
	builder.AddAcceptor(acceptor.NewTCPAcceptor(*addr))
	app := builder.Build()
	app.Register(&Bench{}, component.WithName("b"))
	app.Start()
}
