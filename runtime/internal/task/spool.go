package task

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"math"
	"os"
	"path/filepath"
	"sort"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// A span is the records of a spool from one number up to another.
type span struct{ from, to int64 }

const toTheEnd = math.MaxInt64

func single(n int64) span { return span{n, n + 1} }

// A spool keeps a mapper's input in a scratch file, so that any span of it can be had again without
// decoding all that comes before. It reads no further than it is asked to.
type spool struct {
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

// A batchYielder passes batches to a loop.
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

func (a *attempt) newSpool(read desc.Read) (*spool, error) {
	if err := a.files.MkdirAll(a.scratch.Dir); err != nil {
		return nil, err
	}
	file, err := a.files.OpenFile(filepath.Join(a.scratch.Dir, "records"), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	s := &spool{file: file}
	s.more, s.stop = iter.Pull(func(yield func(child.Batch) bool) {
		feeder := child.NewMapFeeder(batchYielder{make([]byte, a.Limits.SlotSize), yield})
		// Input that cannot be read ends the spool. The run that gets so far reports it.
		if err := a.readInto(a.newReader(read), read, a.singly(feeder)); !errors.Is(err, errEnough) {
			_ = feeder.Flush()
		}
	})
	return s, nil
}

func (s *spool) close() {
	s.stop()
	s.file.Release()
}

// reach returns n, or the number of records if there are fewer.
func (s *spool) reach(n int64) (int64, error) {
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

// each visits the records of a span, until visit returns an error. A record is valid during the visit.
func (s *spool) each(wanted span, visit func(n int64, r *desc.Record) error) error {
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

// copyOf returns the records of a short span.
func (s *spool) copyOf(wanted span) (records []desc.Record, err error) {
	err = s.each(wanted, func(_ int64, r *desc.Record) error {
		records = append(records, desc.Record{Source: r.Source, Offset: r.Offset, Key: bytes.Clone(r.Key), Order: bytes.Clone(r.Order), Value: bytes.Clone(r.Value)})
		return nil
	})
	return records, err
}

// find returns the number of a record, looking from a number on.
func (s *spool) find(wanted *desc.Record, from int64) (number int64, err error) {
	err = s.each(span{from, toTheEnd}, func(n int64, r *desc.Record) error {
		number = n
		if samePlace(r, wanted) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return number, nil
	}
	return 0, cmp.Or(err, errors.New("the mapper failed at a record that it had passed"))
}

func samePlace(a, b *desc.Record) bool {
	return a != nil && b != nil && a.Offset == b.Offset && bytes.Equal(a.Source.File, b.Source.File)
}

// A recordFeeder feeds records that each bring their source.
type recordFeeder struct {
	mapper
	file []byte
}

func (f *recordFeeder) add(r *desc.Record) error {
	if f.file == nil || !bytes.Equal(f.file, r.Source.File) {
		f.file = r.Source.File
		f.SetSource(r.Source)
	}
	f.SetOrder(r.Order)
	return f.Add(r.Key, r.Value, r.Offset)
}
