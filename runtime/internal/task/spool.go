package task

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"sort"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A recordSpool keeps a mapper's input in a temporary file, so that any range of its records can be read again without
// decoding all that comes before. It reads the input only as far as it is asked to.
type recordSpool struct {
	file    *disk.File
	batches []spooledBatch
	records int64
	size    int64
	buffer  []byte
	more    func() (child.Batch, bool)
	stop    func()
}

type spooledBatch struct {
	first, at int64 // its first record's number, and its place in the file
	length    int
	blocks    []wire.Block
}

// A batchYielder is a [child.Consumer] that hands each batch to an iterator's yield function.
type batchYielder struct {
	room  []byte
	yield func(child.Batch) bool
}

var errEnough = errors.New("no more records are wanted")

func (y batchYielder) Room() ([]byte, error) { return y.room, nil }

func (y batchYielder) Feed(b child.Batch) error {
	if !y.yield(b) {
		return errEnough
	}
	return nil
}

func (batchYielder) Sync() error { return nil }

func newSpool(m *inputMapper, read desc.Read) (*recordSpool, error) {
	if err := m.files.MkdirAll(m.temp.Dir); err != nil {
		return nil, err
	}
	file, err := m.files.OpenFile(filepath.Join(m.temp.Dir, "records"), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	s := &recordSpool{file: file}
	s.more, s.stop = iter.Pull(func(yield func(child.Batch) bool) {
		feeder := child.NewMapFeeder(batchYielder{make([]byte, m.Limits.SlotSize), yield})
		// Input that cannot be read only ends the spool. The error is reported by whichever attempt later gets that far.
		if err := m.input.readInto(m.input.newReader(read), read, m.recordIntake(read, feeder)); !errors.Is(err, errEnough) {
			_ = feeder.Flush()
		}
	})
	return s, nil
}

func (s *recordSpool) close() {
	s.stop()
	s.file.Release()
}

// reach spools the first n records. It returns n, or the number of records if there are fewer.
func (s *recordSpool) reach(n int64) (int64, error) {
	for s.records < n {
		b, ok := s.more()
		if !ok {
			return s.records, nil
		}
		records, err := wire.Count(b.Records)
		if err != nil {
			return 0, err
		}
		if _, err := s.file.Write(b.Records); err != nil {
			return 0, err
		}
		s.batches = append(s.batches, spooledBatch{s.records, s.size, len(b.Records), b.Blocks})
		s.records, s.size = s.records+records, s.size+int64(len(b.Records))
	}
	return n, nil
}

// each visits the records of a range, until visit returns an error. A record is valid during the visit.
func (s *recordSpool) each(wanted recordRange, visit func(n int64, r *desc.Record) error) error {
	var r desc.Record
	for n := wanted.from; n < wanted.to; {
		if reached, err := s.reach(n + 1); err != nil || reached <= n {
			return err
		}
		batch := s.batches[sort.Search(len(s.batches), func(i int) bool { return s.batches[i].first > n })-1]
		if cap(s.buffer) < batch.length {
			s.buffer = make([]byte, batch.length)
		}
		records := s.buffer[:batch.length]
		if _, err := s.file.ReadAt(records, batch.at); err != nil {
			return err
		}
		for at, blockEnd, i := 0, 0, batch.first; at < len(records) && n < wanted.to; i++ {
			if at == blockEnd {
				if source := batch.blocks[0].Source; source != nil {
					r.Source = *source
				}
				blockEnd, batch.blocks = blockEnd+batch.blocks[0].Length, batch.blocks[1:]
			}
			fields := wire.Cut(records, at)
			if fields.Value-fields.Order < wire.OffsetSize {
				return wire.ErrMalformed
			}
			at = fields.End
			if i < n {
				continue
			}
			r.Key, r.Order, r.Value = fields.Fields(records)
			r.Offset, r.Order = wire.Offset(r.Order), r.Order[wire.OffsetSize:]
			if err := visit(n, &r); err != nil {
				return err
			}
			n++
		}
	}
	return nil
}

// copyOf returns copies of the records in a short range.
func (s *recordSpool) copyOf(wanted recordRange) (records []desc.Record, err error) {
	err = s.each(wanted, func(_ int64, r *desc.Record) error {
		records = append(records, desc.Record{Source: r.Source, Offset: r.Offset, Key: bytes.Clone(r.Key), Order: bytes.Clone(r.Order), Value: bytes.Clone(r.Value)})
		return nil
	})
	return records, err
}

// find returns the number of a record, which must be at least from.
func (s *recordSpool) find(wanted *desc.Record, from int64) (number int64, err error) {
	err = s.each(recordRange{from, toTheEnd}, func(n int64, r *desc.Record) error {
		number = n
		if samePlace(r, wanted) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return number, nil
	}
	return 0, cmp.Or(err, errors.New("the code failed at a record that it had passed"))
}
