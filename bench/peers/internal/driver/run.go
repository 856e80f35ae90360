//go:build linux

package driver

import (
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// A run is one load on a fleet, from its first request to its last answer.
type run struct {
	*Fleet
	Result
	began     time.Time
	now       time.Duration // since began
	lastHeard time.Duration
	owed      int // answers and pushes
	// refillUntil is how long each answer is followed by a new request.
	refillUntil time.Duration
	// broadcast is the number of the message that every connection should get next.
	broadcast uint32
}

func (r *run) tick() { r.now = time.Since(r.began) }

// send writes count requests at once, and times them from due.
func (r *run) send(i, count int, due time.Duration) error {
	c := &r.conns[i]
	r.out = r.out[:0]
	for range count {
		for c.seq++; c.requests[c.seq%window].seq != 0; {
			c.seq++
		}
		c.requests[c.seq%window] = request{c.seq, due}
		r.out = c.codec.Append(r.out, c.seq)
	}
	if r.owed == 0 {
		r.lastHeard = r.now
	}
	c.inFlight += count
	r.owed += count
	if len(c.unsent) > 0 {
		c.unsent = append(c.unsent, r.out...)
		return nil
	}
	return r.write(i, r.out)
}

// write keeps what the socket will not take until it has room.
func (r *run) write(i int, b []byte) error {
	c := &r.conns[i]
	n, err := unix.Write(c.fd, b)
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		return err
	}
	wasFull := len(c.unsent) > 0
	c.unsent = append(c.unsent[:0], b[max(n, 0):]...)
	switch full := len(c.unsent) > 0; {
	case full && !wasFull:
		return r.watch(unix.EPOLL_CTL_MOD, i, unix.EPOLLIN|unix.EPOLLOUT)
	case wasFull && !full:
		return r.watch(unix.EPOLL_CTL_MOD, i, unix.EPOLLIN)
	}
	return nil
}

// poll serves the sockets that are ready, and waits up to millis for one.
func (r *run) poll(millis int) error {
	ready, err := unix.EpollWait(r.epoll, r.events[:], millis)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	for _, event := range r.events[:max(ready, 0)] {
		if err := r.serve(int(event.Fd), event.Events); err != nil {
			return fmt.Errorf("connection %d: %w", event.Fd+1, err)
		}
	}
	if r.tick(); r.owed > 0 && r.now-r.lastHeard > patience {
		return fmt.Errorf("%d replies are missing, and none has come for %v", r.owed, patience)
	}
	return nil
}

func (r *run) serve(i int, events uint32) error {
	if events&unix.EPOLLOUT != 0 {
		if err := r.write(i, r.conns[i].unsent); err != nil || events == unix.EPOLLOUT {
			return err
		}
	}
	return r.read(i)
}

func (r *run) read(i int) error {
	c := &r.conns[i]
	held := copy(r.in, c.partial)
	n, err := unix.Read(c.fd, r.in[held:])
	switch {
	case errors.Is(err, unix.EAGAIN):
		return nil
	case err != nil:
		return err
	case n == 0:
		return io.ErrUnexpectedEOF
	}
	r.tick()
	before, rest := c.inFlight, r.in[:held+n]
	for {
		reply, size, err := c.codec.Cut(rest)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		if err := r.receive(c, reply); err != nil {
			return err
		}
		rest = rest[size:]
	}
	c.partial = append(c.partial[:0], rest...)
	if c.inFlight < before && r.now < r.refillUntil {
		return r.send(i, before-c.inFlight, r.now)
	}
	return nil
}

func (r *run) receive(c *conn, reply Reply) error {
	switch reply.Kind {
	case Unrelated:
		return nil
	case Push:
		if reply.Seq != r.broadcast || reply.Seq == c.heard {
			return fmt.Errorf("message %d came after %d, while %d was being sent", reply.Seq, c.heard, r.broadcast)
		}
		c.heard = reply.Seq
	default:
		asked := &c.requests[reply.Seq%window]
		if asked.seq != reply.Seq || reply.Seq == 0 {
			return fmt.Errorf("an answer to request %d, which is not in flight", reply.Seq)
		}
		asked.seq = 0
		c.inFlight--
		r.count(reply.Kind, asked.due, r.now)
	}
	r.owed--
	r.lastHeard = r.now
	return nil
}

// finish waits for all that is owed.
func (r *run) finish() (Result, error) {
	for r.owed > 0 {
		if err := r.poll(100); err != nil {
			return Result{}, err
		}
	}
	r.Elapsed = r.now
	return r.Result, nil
}
