package task

import (
	"cmp"
	"math"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// An intake takes what an [inputReader] reads, and passes it to a mapper in the form that the mapper needs.
type intake interface {
	SetSource(wire.Source)
	// takeFile takes the reader's current file, and lowers the limit by what it has taken. It calls progress now and then.
	takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error
	// takeStored takes a batch of an earlier stage's run. It is given the number of the batch's first
	// record, and returns the number after its last.
	takeStored(batch []byte, source wire.Source, number int64) (int64, error)
	// catchUp waits until the mapper has had all the records so far, so that a bad record is reported
	// before a later fault of its file.
	catchUp() error
	Flush() error
}

// A blockIntake reads blocks of input straight into a plugin's memory. The plugin finds the records in them, and counts them.
type blockIntake struct {
	*child.MapFeeder
	excluded    excludedRecords
	smallBlocks bool // so that a sample decodes little more than it takes
}

func (in *blockIntake) takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error {
	in.SetSource(source)
	return in.eachBlock(r, progress, func(b input.Block, _ bool) (bool, error) {
		left.bytes -= int64(b.Length)
		return true, in.add(b, source)
	})
}

// eachBlock reads the reader's current file for as long as take wants more. It reads each block into the
// mapper's own memory if it fits, and tells take whether it did.
func (in *blockIntake) eachBlock(r *input.Reader, progress func() error, take func(b input.Block, inRoom bool) (more bool, err error)) error {
	for more := true; more; {
		room, err := in.Room()
		if err != nil {
			return err
		}
		// The message that announces a block lists its excluded records, and small blocks keep that message short.
		if in.smallBlocks || len(in.excluded) > 0 {
			room = room[:min(len(room), batches.Size)]
		}
		b, ok := r.NextBlock(room)
		if !ok {
			return nil
		}
		more, err = take(b, b.Length <= len(room))
		if err := cmp.Or(err, progress()); err != nil {
			return err
		}
	}
	return nil
}

func (in *blockIntake) takeStored(batch []byte, source wire.Source, number int64) (int64, error) {
	records, err := wire.Count(batch)
	if records == 0 {
		return number, err
	}
	return number + records, in.add(input.Block{Block: wire.Block{Form: wire.Stored, Offset: number}, Bytes: batch, End: number + records}, source)
}

func (in *blockIntake) add(b input.Block, source wire.Source) error {
	for _, skip := range in.excluded.between(string(source.File), b.Offset, b.End) {
		b.Excluded = append(b.Excluded, skip.Offset)
	}
	return in.AddBlock(b.Block, b.Bytes, b.End)
}

func (in *blockIntake) catchUp() error { return in.Sync() }

// A recordIntake finds each record in the host. It serves a mapper that is not a plugin, or that is to get only some of the records.
type recordIntake struct {
	mapper
	attempt *attempt
	skips   *skipList
	step    string // the pipeline's step that is blamed for a malformed record
	ordered int64  // how many stored records had an order
}

func (in *recordIntake) takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error {
	const reportEvery = 64 << 10 // bytes, or rows of Parquet
	reportAt, previous := int64(0), int64(math.MaxInt64)
	skips, name := in.skips, string(source.File)
	source.KeySeparator = nil // the reader has already split off the keys
	in.SetSource(source)
	for left.bytes > 0 && left.records > 0 && r.Next() {
		if r.Offset >= reportAt {
			reportAt = r.Offset + reportEvery
			if err := progress(); err != nil {
				return err
			}
		}
		size := int64(len(r.Raw)) + 1
		// The row holds only some fields of its record, so the distance from the previous record serves as its size.
		if source.Layout != nil && source.Layout.InFrames {
			size, previous = max(r.Offset-min(previous, r.Offset), 1), r.Offset
		}
		left.records, left.bytes = left.records-1, left.bytes-size
		var err error
		if len(skips.excluded) > 0 && len(skips.excluded.between(name, r.Offset, r.Offset+1)) > 0 {
			err = skips.leaveOut(desc.Record{Source: source, Offset: r.Offset, Value: r.Raw})
		} else if r.Malformed != nil {
			failure := desc.Malformed(source, r.Offset, r.Raw, r.Malformed)
			failure.Step = in.step
			err = skips.failed(failure)
		} else {
			err = in.Add(r.Key, r.Value, r.Offset)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *recordIntake) takeStored(batch []byte, source wire.Source, number int64) (int64, error) {
	skips, name, first := in.skips, string(source.File), number
	err := wire.Each(batch, func(key, order, value []byte) error {
		number++
		if len(skips.excluded) > 0 && len(skips.excluded.between(name, number-1, number)) > 0 {
			return skips.leaveOut(desc.Record{Source: source, Offset: number - 1, Key: key, Value: value})
		}
		in.SetOrder(order)
		if len(order) > 0 {
			in.ordered++
		}
		return in.Add(key, value, number-1)
	})
	in.attempt.count(wire.MapInputRecords, number-first)
	return number, err
}

func (*recordIntake) catchUp() error { return nil }
