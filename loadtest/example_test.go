package loadtest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/loadtest"
)

// Given to cli.Main, the scenario also runs as `loadtest --scenario browse`.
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
	addrs := cluster.Addrs() // such as 127.0.0.1:7000, from `lamina dev`
	report, err := loadtest.Run(context.Background(), loadtest.Options{
		Scenario: browse, Addrs: addrs, Robots: 10, Duration: time.Second,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Operations["shop"].Count, "requests,", report.Errors, "errors")
	// Output: 10 requests, 0 errors
}
