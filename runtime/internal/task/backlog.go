package task

import (
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
)

const (
	// mostParked is how many bytes of one section may wait in a temporary file for their mapper.
	mostParked = 256 << 20
	// startingLag is how long a mapper may keep the decoder waiting before it counts as slow. Any mapper
	// pauses that long when it starts or collects garbage.
	startingLag = 20 * time.Millisecond
)

// A backlog stands between the decoder and the mapper of one section. While the mapper keeps up, batches are built in its
// slots. Once it lags, they are parked in a temporary file and fed by a goroutine, so that the decoder can get on to the
// next section. The mapper gets the same batches either way.
type backlog struct {
	attempt *attempt
	name    string
	process child.Process
	mayPark func() bool
	buffer  func() []byte // returns the memory in which to build a batch that is to be parked

	started  time.Time
	waited   time.Duration // the time spent waiting for the mapper's slots
	buffered bool          // the current batch is in the buffer

	// The rest is set while batches are parked.
	queue   *fileQueue[[]wire.Block]
	added   chan struct{} // signals a new batch, and is closed after the last
	stopped chan struct{} // closed when the goroutine has ended and set err
	err     error
}

// Room implements [child.Consumer].
func (b *backlog) Room() ([]byte, error) {
	if b.queue != nil && b.queue.size.Load() > mostParked {
		if err := b.drain(); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	defer func() { b.waited += time.Since(start) }()
	// Parking and a second process cost about as much as decoding zstd does, so they pay only if the mapper takes over twice as long.
	decoding := start.Sub(b.started) - b.waited
	patience := startingLag + decoding*3/2 - b.waited
	b.buffered = b.queue != nil || b.mayPark() && !child.AwaitRoom(b.process, patience)
	if b.buffered {
		return b.buffer(), nil
	}
	return b.process.Room()
}

// Feed implements [child.Consumer].
func (b *backlog) Feed(batch child.Batch) error {
	if !b.buffered {
		return b.process.Feed(batch)
	}
	if b.queue == nil {
		b.queue, b.added, b.stopped = newFileQueue[[]wire.Block](b.attempt, b.name), make(chan struct{}, 1), make(chan struct{})
		go func() {
			defer close(b.stopped)
			b.err = b.feedParked()
		}()
	}
	if err := b.queue.put(batch.Blocks, batch.Records); err != nil {
		return err
	}
	b.attempt.meter.Buffered.Add(int64(len(batch.Records)))
	select {
	case b.added <- struct{}{}:
	default:
	}
	select {
	case <-b.stopped:
		return b.err
	default:
		return nil
	}
}

// Sync implements [child.Consumer].
func (b *backlog) Sync() error {
	if err := b.drain(); err != nil {
		return err
	}
	return b.process.Sync()
}

func (b *backlog) feedParked() error {
	for more := true; more; {
		_, more = <-b.added
		for !b.queue.empty() {
			room, err := b.process.Room()
			if err != nil {
				return err
			}
			blocks, records, err := b.queue.take(room)
			if err != nil {
				return err
			}
			if err := b.process.Feed(child.Batch{Records: records, Blocks: blocks}); err != nil {
				return err
			}
			b.attempt.meter.Buffered.Add(-int64(len(records)))
		}
	}
	return nil
}

// drain returns when the mapper has been fed all that was parked, or has failed.
func (b *backlog) drain() error {
	if b.queue != nil {
		close(b.added)
		<-b.stopped
		b.queue.remove()
	}
	b.queue = nil
	return b.err
}
