package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	soakSamples = 120
	// The first samples are not judged, as caches and tables fill up to their limits. The
	// slowest are the receipts of writes that no request caused, which are kept for 5 minutes.
	warmSamples = 48

	// A series is level if its later median is at most maxSoakGrowth times the earlier one, plus its slack.
	maxSoakGrowth  = 1.1
	heapSlack      = 1 << 20
	goroutineSlack = 20
	rowSlack       = 100
)

// soakFlags shorten how long things are kept on purpose, so that they level out within the warm-up.
var soakFlags = []string{
	"--set", "account.resume_ttl=30s", "--set", "database.keep_receipts=1m", "--set", "account.linger=5s",
	"--set", "chat.history=100",
}

// A series is one thing that must not keep growing, as sampled through the soak.
type series struct {
	values []float64
	slack  float64
}

// level compares the two halves of the samples that follow the warm-up.
func (s series) level() (earlier, later float64, level bool) {
	judged := s.values[len(s.values)*warmSamples/soakSamples:]
	earlier, later = median(judged[:len(judged)/2]), median(judged[len(judged)/2:])
	return earlier, later, later <= earlier*maxSoakGrowth+s.slack
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// soak has players churn through logins, zones, parties and rooms, and fails if a node's
// heap or goroutines, or a table of the framework, keeps growing.
func (c *command) soak(ctx context.Context) error {
	fmt.Printf("## %d players churn on two servers for %v\n\n", c.SoakPlayers, c.SoakDuration)
	all := map[string]*series{}
	crowd := newChurn(c.SoakPlayers)
	err := withCluster(ctx, c.Lamina, 2, soakFlags, func(s *cluster) error {
		db, err := pgx.Connect(ctx, s.DatabaseURL)
		if err != nil {
			return err
		}
		defer db.Close(context.WithoutCancel(ctx))
		playing, stop := context.WithCancel(ctx)
		var players sync.WaitGroup
		players.Go(func() { crowd.play(playing, s.Addrs()) })
		defer players.Wait()
		defer stop()

		start := time.Now()
		for n := range time.Duration(soakSamples) {
			if err := pause(ctx, time.Until(start.Add(c.SoakDuration*(n+1)/soakSamples))); err != nil {
				return err
			}
			if err := s.sampleGrowth(ctx, db, all); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	targets := crowd.targets()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		earlier, later, level := all[name].level()
		targets = append(targets, target{level, fmt.Sprintf("%s is level (%.0f, and then %.0f)", name, earlier, later)})
	}
	return judge(targets...)
}

func (s *cluster) sampleGrowth(ctx context.Context, db *pgx.Conn, all map[string]*series) error {
	add := func(name string, value, slack float64) {
		if all[name] == nil {
			all[name] = &series{slack: slack}
		}
		all[name].values = append(all[name].values, value)
	}
	const heap, goroutines = "go_memstats_heap_alloc_bytes", "go_goroutines"
	for _, n := range s.nodes.Nodes() {
		// This page collects the garbage, so that the heap holds only what is live.
		_, collectErr := n.Page(ctx, "/debug/pprof/heap?gc=1")
		metrics, err := n.Metrics(ctx, heap, goroutines)
		if err := errors.Join(collectErr, err); err != nil {
			return err
		}
		add("the heap of "+n.ID+", in bytes,", metrics[heap], heapSlack)
		add("the number of goroutines of "+n.ID, metrics[goroutines], goroutineSlack)
	}
	rows, _ := db.Query(ctx, `SELECT tablename::text FROM pg_tables WHERE schemaname = 'lamina'`) // CollectRows returns its error
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, table := range tables {
		var count int64
		if err := db.QueryRow(ctx, "SELECT count(*) FROM "+pgx.Identifier{"lamina", table}.Sanitize()).Scan(&count); err != nil {
			return err
		}
		add("the number of rows in lamina."+table, float64(count), rowSlack)
	}
	return err
}
