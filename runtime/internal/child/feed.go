package child

import (
	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
)

// A Consumer takes batches, as a [Process] does.
type Consumer interface {
	Room() ([]byte, error)
	Feed(Batch) error
	Sync() error
}

// A MapFeeder builds a mapper's batches of blocks, in the memory that the mapper will read them from.
type MapFeeder struct {
	process Consumer
	room    []byte // the memory of the current batch, or nil before it is begun
	batch   Batch
	end     int64 // the offset in its source at which the last block ends
	message int   // about how many bytes the batch's blocks take in the message that announces it

	source wire.Source
	named  bool // the batch has named that source
	order  []byte
}

// mostMessageBytes limits the message that announces a batch. It is well within gRPC's flow-control window, so sending does not block.
const mostMessageBytes = 64 << 10

// NewMapFeeder returns a feeder with no source yet.
func NewMapFeeder(p Consumer) *MapFeeder { return &MapFeeder{process: p} }

// SetSource says where the records from here on come from.
func (f *MapFeeder) SetSource(s wire.Source) { f.source, f.named = s, false }

// SetOrder gives the single records from here on an order, which must stay as it is while they are added.
func (f *MapFeeder) SetOrder(order []byte) { f.order = order }

// Room returns the memory in which to build the next block, so that it need not be copied. That is at least an eighth of a batch.
func (f *MapFeeder) Room() ([]byte, error) { return f.roomFor(len(f.room) / 8) }

// roomFor returns what is left of the batch, after starting another if that is less than wanted.
func (f *MapFeeder) roomFor(wanted int) (_ []byte, err error) {
	if len(f.batch.Records) > 0 && (wanted > len(f.room)-len(f.batch.Records) || f.message > mostMessageBytes) {
		if err := f.Flush(); err != nil {
			return nil, err
		}
	}
	if f.room == nil {
		f.room, err = f.process.Room()
	}
	return f.room[len(f.batch.Records):], err
}

// AddBlock adds a block whose records have offsets before end. Its content need not be copied if it was made in the latest Room.
func (f *MapFeeder) AddBlock(b wire.Block, content []byte, end int64) error {
	if used := len(f.batch.Records); used >= len(f.room) || &f.room[used] != &content[0] {
		room, err := f.roomFor(len(content))
		if err != nil {
			return err
		}
		if len(content) > len(room) {
			f.batch.Records = content
			f.announce(b, len(content), end)
			return f.Flush()
		}
		copy(room, content)
	}
	f.batch.Records = f.room[:len(f.batch.Records)+len(content)]
	f.announce(b, len(content), end)
	return nil
}

// Add adds a single record.
func (f *MapFeeder) Add(key, value []byte, offset int64) error {
	size := wire.Size(len(key), wire.OffsetSize+len(f.order), len(value))
	room, err := f.roomFor(size)
	if err != nil {
		return err
	}
	if size > len(room) {
		room = make([]byte, size)
	}
	return f.AddBlock(wire.Block{Form: wire.Framed}, wire.AppendInput(room[:0], key, f.order, value, offset), 0)
}

// announce lists the block that has just been added. If it continues the previous block, the two are merged.
func (f *MapFeeder) announce(b wire.Block, length int, end int64) {
	b.Length = length
	if b.Form == wire.Columns && b.Rows == 0 { // the count of rows turns a row's number into progress
		b.Rows = int(end - b.Offset)
	}
	adjoins := b.Form == wire.Framed || b.Form != wire.Columns && b.Offset == f.end
	f.end = end
	if f.named && adjoins && len(b.Flaws)+len(b.Excluded) == 0 {
		if last := &f.batch.Blocks[len(f.batch.Blocks)-1]; last.Form == b.Form {
			last.Length += length
			return
		}
	}
	const perBlock, perOffset, perFlaw, perName = 64, 12, 256, 32
	f.message += perBlock + perOffset*len(b.Excluded) + perFlaw*len(b.Flaws)
	if !f.named {
		b.Source, f.named = new(f.source), true
		f.message += 2 * len(f.source.File)
		if t := f.source.Table; t != nil {
			f.message += perName * len(t.Columns)
		} else if l := f.source.Layout; l != nil {
			f.message += perName * (4*countTypes(l.Types) + len(l.Columns))
		}
	}
	f.batch.Blocks = append(f.batch.Blocks, b)
}

func countTypes(types []column.Type) int {
	n := len(types)
	for i := range types {
		n += countTypes(types[i].Parts)
	}
	return n
}

// Flush feeds what has been added.
func (f *MapFeeder) Flush() error {
	if len(f.batch.Records) == 0 {
		return nil
	}
	size, err := len(f.batch.Records), f.process.Feed(f.batch)
	f.room, f.batch, f.message, f.named = nil, Batch{}, 0, false
	wire.Reclaim(size)
	return err
}

// Sync returns when the mapper has dealt with all that has been added.
func (f *MapFeeder) Sync() error {
	if err := f.Flush(); err != nil {
		return err
	}
	return f.process.Sync()
}
