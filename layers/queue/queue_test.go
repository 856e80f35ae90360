package queue_test

import (
	"bytes"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/layers/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func same(data []byte) []byte { return data }

// The model checks order, the limit, one wake for each batch, and that a taken
// batch is untouched by whatever is put before the next Take.
func TestQueueFollowsItsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 6).Draw(t, "limit")
		q := queue.New[[]byte](limit)
		var (
			queued, taken, wantTaken [][]byte
			wakes, wantWakes         int
			closed                   bool
		)
		q.OnReady(func() { wakes++ })
		put := func(bounded bool, put func([]byte) bool) func(*rapid.T) {
			return func(t *rapid.T) {
				data := rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "data")
				kept, want := slices.Clone(data), !closed && (!bounded || len(queued) < limit)
				if got := put(data); got != want {
					t.Fatalf("put gave %v with %d of %d queued", got, len(queued), limit)
				}
				if want {
					queued = append(queued, kept)
					if len(queued) == 1 {
						wantWakes++
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"Put":         put(true, q.Put),
			"PutReserved": put(false, q.PutReserved),
			"PutCopy": put(true, func(data []byte) bool {
				defer clear(data) // the writer reuses its buffer at once
				return q.PutCopy(data, same)
			}),
			"Take": func(*rapid.T) { taken, wantTaken, queued = q.Take(), queued, nil },
			"Close": func(t *rapid.T) {
				if rapid.IntRange(0, 9).Draw(t, "odds") == 9 {
					q.Close()
					closed = true
				}
			},
			"": func(t *rapid.T) {
				if !slices.EqualFunc(taken, wantTaken, bytes.Equal) || wakes != wantWakes || q.Len() != len(queued) {
					t.Fatalf("batch %v, %d wakes, length %d; want %v, %d, %d", taken, wakes, q.Len(), wantTaken, wantWakes, len(queued))
				}
			},
		})
	})
}

func TestOnReadyWakesForWhatAlreadyWaits(t *testing.T) {
	q, bell := queue.New[int](1), queue.NewBell()
	q.Put(1)
	q.OnReady(bell.Ring)
	if len(bell) != 1 {
		t.Fatal("the bell did not ring")
	}
	bell.Ring() // a second ring must not block
}

func TestPutCopyBoundsTheBytesOfABatch(t *testing.T) {
	q, mebibyte := queue.New[[]byte](100), make([]byte, 1<<20)
	accepted := 0
	for q.PutCopy(mebibyte, same) {
		accepted++
	}
	if accepted != 16 {
		t.Errorf("a batch took %d MiB, want 16", accepted)
	}
	q.Take()
	if !q.PutCopy(make([]byte, 17<<20), same) {
		t.Error("an empty queue refused an item, which could then never be sent")
	}
}

func TestAppendingToACopyLeavesItsNeighbour(t *testing.T) {
	q := queue.New[[]byte](2)
	q.PutCopy([]byte("a"), same)
	q.PutCopy([]byte("b"), same)
	batch := q.Take()
	if string(append(batch[0], 'x')) != "ax" || string(batch[1]) != "b" {
		t.Errorf("the batch is %q", batch)
	}
}

func TestPutWaitWaitsForRoomOrTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, results := queue.New[int](1), make(chan bool, 1)
		q.Put(1)
		for _, step := range []struct {
			release func()
			want    bool
		}{{func() { q.Take() }, true}, {q.Close, false}} {
			go func() { results <- q.PutWait(2) }()
			synctest.Wait()
			if len(results) != 0 {
				t.Fatal("PutWait returned while the queue was full")
			}
			step.release()
			if got := <-results; got != step.want {
				t.Fatalf("PutWait gave %v, want %v", got, step.want)
			}
		}
		if got := q.Take(); !slices.Equal(got, []int{2}) {
			t.Errorf("the closed queue held %v", got)
		}
	})
}

func TestConcurrentWritersKeepTheirOrderAndNoWakeIsLost(t *testing.T) {
	const writers, each, limit = 8, 5000, 16
	type item struct{ writer, n int }
	q, bell := queue.New[item](limit), queue.NewBell()
	q.OnReady(bell.Ring)
	var group sync.WaitGroup
	defer group.Wait()
	defer q.Close()
	for writer := range writers {
		group.Go(func() {
			for n := range each {
				q.PutWait(item{writer, n})
			}
		})
	}
	var next [writers]int
	for total := 0; total < writers*each; {
		<-bell
		batch := q.Take()
		if len(batch) > limit {
			t.Fatalf("a batch of %d", len(batch))
		}
		for _, got := range batch {
			if got.n != next[got.writer] {
				t.Fatalf("got %+v, want number %d", got, next[got.writer])
			}
			next[got.writer]++
		}
		total += len(batch)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	q, data := queue.New[[]byte](64), make([]byte, 100)
	round := func() {
		for q.PutCopy(data, same) {
		}
		q.Take()
	}
	round() // AllocsPerRun's own warm-up fills the second buffer
	if n := testing.AllocsPerRun(100, round); n != 0 {
		t.Errorf("%v allocations for each batch", n)
	}
}

func TestConnIDsNameTheirLoopAndDiffer(t *testing.T) {
	seen := map[queue.ConnID]bool{0: true}
	for loop := range queue.MaxLoops {
		for n := uint64(1); n <= 3; n++ {
			id := queue.NewConnID(loop, n)
			if seen[id] || id.Loop() != loop {
				t.Fatalf("connection %d of loop %d has id %d, on loop %d", n, loop, id, id.Loop())
			}
			seen[id] = true
		}
	}
}
