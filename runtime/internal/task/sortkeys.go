package task

import (
	"encoding/binary"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/keyfield"
	"github.com/mrt/mrt/runtime/spec"
)

// With shuffle.sort_by, a record crosses the shuffle under a sort key made of its key's fields,
// so that sorting and merging stay bytewise. Its own key is stored in front of its value.

// newSortKeys returns nil without shuffle.sort_by.
func newSortKeys(shuffle *spec.Shuffle) (*collect.SortKeys, error) {
	if shuffle.SortBy == "" {
		return nil, nil
	}
	fields, err := keyfield.Parse(shuffle.SortBy, shuffle.FieldSeparator)
	return &collect.SortKeys{Append: fields.AppendSortKey, Rewrite: func(sink batches.Sink) batches.Sink { return toSortKeys(fields.AppendSortKey, sink) }}, err
}

func toSortKeys(appendSortKey func(to, key []byte) []byte, sink batches.Sink) batches.Sink {
	var header, record []byte
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		// Each copy of a long key counts against the memory, so the record is built in place, and its header last.
		const start = wire.MaxHeader
		record = appendSortKey(slices.Grow(record[:0], 2*start+2*len(key)+len(order)+len(value))[:start], key)
		sortKey := len(record) - start
		record = append(append(binary.AppendUvarint(append(record, order...), uint64(len(key))), key...), value...)
		header = wire.AppendHeader(header[:0], sortKey, len(order), len(record)-start-sortKey-len(order))
		copy(record[start-len(header):], header)
		return out.Add(record[start-len(header):])
	})
}

// ownKey splits the value of a record that has a sort key into the key and the value that the mapper emitted.
func ownKey(both []byte) (key, value []byte) {
	length, n := binary.Uvarint(both)
	return both[n:][:length], both[n:][length:]
}

// fromSortKeys wraps a sink of merged records, and gives them back the keys that the mapper emitted. If grouped is set, all
// records with the same sort key get the key of the first, so that they form one group.
func fromSortKeys(shuffle *spec.Shuffle, sink batches.Sink, grouped bool) batches.Sink {
	if shuffle.SortBy == "" {
		return sink
	}
	if !grouped {
		return rewrite(sink, func(out *batches.Builder, _, order, both []byte) error {
			key, value := ownKey(both)
			return out.Append(key, order, value)
		})
	}
	groups, out := batches.Groups{HashLongKeys: true}, batches.Builder{Sink: sink}
	var first []byte
	return func(batch []byte) error {
		groups.Begin(batch)
		for groups.Next() {
			_, order, both := groups.Fields()
			key, value := ownKey(both)
			if groups.First {
				first = append(first[:0], key...)
			}
			if err := out.Append(first, order, value); err != nil {
				return err
			}
		}
		if err := groups.Err(); err != nil {
			return err
		}
		return out.Flush()
	}
}

// byOwnKeys wraps a partitioner, so that it sees the keys that the mapper emitted in place of the sort keys.
func byOwnKeys(shuffle *spec.Shuffle, partition collect.Partitioner) collect.Partitioner {
	if shuffle.SortBy == "" {
		return partition
	}
	var own []wire.RecordOffsets
	return func(batch []byte, spans []wire.RecordOffsets, partitions []int) error {
		own = own[:0]
		for _, s := range spans {
			key, value := ownKey(batch[s.Value:s.End])
			end := s.End - len(value)
			own = append(own, wire.RecordOffsets{Key: end - len(key), Order: end, Value: end, End: s.End})
		}
		return partition(batch, own, partitions)
	}
}
