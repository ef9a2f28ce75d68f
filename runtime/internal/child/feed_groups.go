package child

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A GroupFeeder feeds keys with their values to a reducer or a combiner, in the memory that it will read them from.
type GroupFeeder struct {
	Records int64        // how many records Write has been given
	Tally   *merge.Tally // if set, counts the records and the groups that Write is given

	process Process
	size    int
	batch   Batch
	groups  batches.Groups
}

// NewGroupFeeder returns a feeder of batches of about size bytes. With byOrder, a change of order begins a group too.
func NewGroupFeeder(p Process, size int, byOrder bool) *GroupFeeder {
	return &GroupFeeder{process: p, size: size, groups: batches.Groups{ByOrder: byOrder}}
}

func (f *GroupFeeder) send() error {
	if len(f.batch.Records) == 0 {
		return nil
	}
	size, err := len(f.batch.Records), f.process.Feed(f.batch)
	f.batch = Batch{}
	wire.Reclaim(size)
	return err
}

// Write adds a sorted batch.
func (f *GroupFeeder) Write(batch []byte) error {
	g := &f.groups
	g.Begin(batch)
	for g.Next() {
		key, order, value := g.Span().Fields(batch)
		f.Records++
		if f.Tally != nil {
			f.Tally.Count(g)
		}
		if err := f.Add(!g.First, key, order, value); err != nil {
			return err
		}
		if !g.First {
			var more int64
			f.batch.Records, more = g.AppendRest(f.batch.Records, f.size)
			f.Records += more
			if f.Tally != nil {
				f.Tally.Records += more
			}
		}
	}
	if f.Tally != nil {
		f.Tally.Bytes += int64(len(batch))
	}
	return g.Err()
}

// Add adds a record. It continues the current group if same is set, and otherwise begins one.
func (f *GroupFeeder) Add(same bool, key, order, value []byte) error {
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
	if f.batch.Records == nil {
		room, err := f.process.Room()
		if err != nil {
			return err
		}
		f.batch.Records = room[:0] // a record that outgrows it moves to the heap
	}
	mark := wire.NewKey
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
		if err := f.Add(same, key, order, value); err != nil {
			return err
		}
		// The other records are already in the form that the plugin takes, so as many as fit are copied at once.
		values = values[s.End:]
		end, room := 0, min(len(values), f.size-len(f.batch.Records))
		if room == len(values) {
			end = room
		}
		for end < room {
			next := wire.CutShort(values, end).End
			if next == 0 || next > room {
				break
			}
			end = next
		}
		f.batch.Records, values = append(f.batch.Records, values[:end]...), values[end:]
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
