package child

import (
	"bytes"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
)

// A Consumer takes batches, as a [Process] does.
type Consumer interface {
	Feed(Batch) error
	Sync() error
}

// A feeder builds batches in buffers that it takes in turn, because a batch must stay unchanged for some calls after Process.Feed.
type feeder struct {
	process Consumer
	size    int
	buffers [wire.Slots + 1][]byte
	turn    int
	batch   Batch
}

func (f *feeder) send() error {
	if len(f.batch.Records) == 0 {
		return nil
	}
	err := f.process.Feed(f.batch)
	// A buffer that grew for a long record is not kept.
	size := cap(f.batch.Records)
	f.buffers[f.turn] = f.batch.Records[:0]
	if size > 2*f.size {
		f.buffers[f.turn] = nil
	}
	f.turn = (f.turn + 1) % len(f.buffers)
	f.batch = Batch{Records: f.buffers[f.turn]}
	wire.Reclaim(size)
	return err
}

func (f *feeder) reserve() {
	if f.batch.Records == nil {
		f.batch.Records = make([]byte, 0, f.size)
	}
}

// A MapFeeder feeds records to a mapper.
type MapFeeder struct {
	feeder
	source      wire.Source
	order       []byte
	sourceBytes int  // about how many bytes the batch's sources take in its message
	hasSource   bool // the batch names the source
}

// NewMapFeeder returns a feeder of batches of about size bytes.
func NewMapFeeder(p Consumer, size int) *MapFeeder {
	return &MapFeeder{feeder: feeder{process: p, size: size}}
}

// SetSource says where the records from here on come from.
func (f *MapFeeder) SetSource(s wire.Source) { f.source, f.hasSource = s, false }

// SetOrder gives the records from here on an order, which must stay as it is while they are added.
func (f *MapFeeder) SetOrder(order []byte) { f.order = order }

// Add adds a record.
func (f *MapFeeder) Add(key, value []byte, offset int64) error {
	if size := len(key) + len(f.order) + len(value); !f.hasSource || f.source.Block || size > f.room() {
		if err := f.prepare(size, false); err != nil {
			return err
		}
	}
	if len(f.order) == 0 {
		f.batch.Records = wire.AppendInput(f.batch.Records, key, value, offset)
	} else {
		f.batch.Records = wire.AppendOrderedInput(f.batch.Records, key, f.order, value, offset)
	}
	return nil
}

// AddBlock adds whole lines, as [wire.Source] defines a block. It cuts them where a batch is full.
func (f *MapFeeder) AddBlock(lines []byte, offset int64) error {
	for len(lines) > 0 {
		n := bytes.IndexByte(lines, '\n') + 1
		if err := f.prepare(n, true); err != nil {
			return err
		}
		if room := min(f.room(), len(lines)); room > n {
			n = bytes.LastIndexByte(lines[:room], '\n') + 1
		}
		f.batch.Records = wire.AppendInput(f.batch.Records, nil, lines[:n], offset)
		lines, offset = lines[n:], offset+int64(n)
	}
	return nil
}

// room returns how many bytes the fields of one more record may have.
func (f *MapFeeder) room() int {
	return f.size - len(f.batch.Records) - wire.MaxHeader - wire.OffsetSize
}

// prepare sees to it that the batch has room for so many bytes, or is empty, and names their source.
func (f *MapFeeder) prepare(size int, block bool) error {
	const mostSourceBytes = 64 << 10 // well within what gRPC lets pass without waiting
	f.hasSource = f.hasSource && f.source.Block == block
	if size > f.room() || !f.hasSource && f.sourceBytes > mostSourceBytes {
		if err := f.Flush(); err != nil {
			return err
		}
	}
	if f.hasSource {
		return nil
	}
	f.reserve()
	f.source.At, f.source.Block, f.hasSource = len(f.batch.Records), block, true
	f.batch.Sources = append(f.batch.Sources, f.source)
	f.sourceBytes += 64 + 2*len(f.source.File)
	if f.source.Table != nil {
		for _, column := range f.source.Table.Columns {
			f.sourceBytes += len(column) + 3
		}
	}
	return nil
}

// Flush feeds what has been added.
func (f *MapFeeder) Flush() error {
	f.hasSource, f.sourceBytes = false, 0
	return f.send()
}

// A GroupFeeder feeds keys with their values to a reducer or a combiner.
type GroupFeeder struct {
	feeder
	groups  batches.Groups
	Records int64
}

// NewGroupFeeder returns a feeder of batches of about size bytes. With byOrder, a change of order begins a group too.
func NewGroupFeeder(p Process, size int, byOrder bool) *GroupFeeder {
	return &GroupFeeder{feeder: feeder{process: p, size: size}, groups: batches.Groups{ByOrder: byOrder}}
}

// Write adds a sorted batch.
func (f *GroupFeeder) Write(batch []byte) error {
	g := &f.groups
	g.Begin(batch)
	for g.Next() {
		key, order, value := g.Span().Fields(batch)
		if err := f.add(!g.First, key, order, value); err != nil {
			return err
		}
	}
	return g.Err()
}

func (f *GroupFeeder) add(same bool, key, order, value []byte) error {
	f.Records++
	filled := len(f.batch.Records) + len(order) + len(value) + wire.MaxHeader
	// Each batch restates its first key, so a long key gets long batches.
	if same && filled <= max(f.size, 2*len(key)) {
		f.batch.Records = wire.Append(f.batch.Records, nil, order, value)
		return nil
	}
	if same || filled+1+len(key) > f.size {
		f.batch.OpenKey = same
		if err := f.send(); err != nil {
			return err
		}
	}
	mark := wire.NewKey
	f.reserve()
	if same {
		mark = wire.SameKey
	}
	f.batch.Records = wire.AppendMarked(f.batch.Records, mark, key, order, value)
	return nil
}

// WriteGroup adds a whole group, given as a batch of records without keys.
func (f *GroupFeeder) WriteGroup(key, values []byte) error {
	f.groups.Reset()
	for same := false; len(values) > 0; same = true {
		s := wire.Cut(values, 0)
		_, order, value := s.Fields(values)
		if err := f.add(same, key, order, value); err != nil {
			return err
		}
		// The rest are already as the plugin wants them, so as many as fit are copied at once.
		values = values[s.End:]
		end, records := 0, int64(0)
		for room := min(len(values), f.size-len(f.batch.Records)); end < room; records++ {
			next := wire.CutShort(values, end).End
			if next == 0 || next > room {
				break
			}
			end = next
		}
		f.batch.Records, values = append(f.batch.Records, values[:end]...), values[end:]
		f.Records += records
	}
	return nil
}

// Flush ends the open group, and returns when its output has been delivered.
func (f *GroupFeeder) Flush() error {
	f.groups.Reset()
	if len(f.batch.Records) == 0 {
		return nil
	}
	if err := f.send(); err != nil {
		return err
	}
	return f.process.Sync()
}
