package loadtest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
)

// This needs a server. Given to cli.Main, the scenario also runs as `loadtest --scenario browse`.
func ExampleRun() {
	turn := func(r *loadtest.Robot, due time.Time) {
		loadtest.Request(r, "shop", due, &pb.CLGS_SHOP_REQ{}, func(ack *pb.GSCL_SHOP_ACK, err error) error {
			if err == nil && len(ack.Wares) == 0 {
				return fmt.Errorf("the shop shows %s no wares", r.Name)
			}
			return nil
		})
	}
	browse := loadtest.Scenario{
		Name: "browse", Interval: time.Second,
		Start: func([]*loadtest.Robot) func(*loadtest.Robot, time.Time) { return turn },
	}
	report, err := loadtest.Run(context.Background(), loadtest.Options{
		Scenario: browse, Addrs: []string{"127.0.0.1:7000"}, Robots: 100, Duration: 10 * time.Second,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Operations)
}
