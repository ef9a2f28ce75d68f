package sdktest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
)

func (r *jobRun) mapInput(in Input) ([]emitted, error) {
	if in.err != nil {
		return nil, fmt.Errorf("input %s: %w", in.name, in.err)
	}
	mapper := r.job.Mapper
	if mapper == nil {
		mapper = sdk.MapFunc(func(t *sdk.Task, record *sdk.Record) error {
			if in.keyless {
				t.Emit(record.Value, nil)
			} else {
				t.Emit(record.Key, record.Value)
			}
			return nil
		})
	}
	return runTask(r, wire.Map, mapper, func(t *task, mapper sdk.Mapper) error {
		record := t.NewRecord()
		record.SetSource(wire.Source{File: []byte(in.name), Tag: in.tag, Table: in.table})
		defer t.Inherit(nil)
		for i, next := range in.records {
			key, order, value := []byte(next.Key), []byte(in.orders[i]), []byte(next.Value)
			t.Inherit(order)
			record.Set(key, value, next.offset)
			where := fmt.Sprintf("on %s at offset %d", in.name, next.offset)
			if err := t.try(where, func(t *sdk.Task) error { return mapper.Map(t, (*sdk.Record)(record)) }); err != nil {
				return err
			}
			poison(key, order, value)
		}
		return nil
	})
}

// partition appends each record to its part. As in Hadoop, one part needs no partitioner.
func (r *jobRun) partition(records []emitted, parts [][]emitted) error {
	partitioner := r.job.Partitioner
	if partitioner == nil || len(parts) == 1 {
		partitioner = sdk.PartitionFunc(hadoopHash)
	}
	stray, err := runTask(r, wire.Partition, partitioner, func(t *task, partitioner sdk.Partitioner) error {
		for _, e := range records {
			if err := t.try(onKey(e.key), func(*sdk.Task) error {
				key := []byte(e.key)
				p := partitioner.Partition(key, len(parts))
				if p < 0 || p >= len(parts) {
					return fmt.Errorf("it returned partition %d, which is out of range: return 0 to %d", p, len(parts)-1)
				}
				parts[p] = append(parts[p], e)
				poison(key)
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if len(stray) > 0 {
		return errors.New("the Partitioner emitted a record: emit in the Mapper or the Reducer")
	}
	return err
}

func hadoopHash(key []byte, partitions int) int {
	hash := int32(1)
	for _, b := range key {
		hash = 31*hash + int32(int8(b))
	}
	return int(hash&math.MaxInt32) % partitions
}

func onKey(key string) string { return fmt.Sprintf("on key %.80q", key) }

func sorted(records []emitted) []emitted {
	return slices.SortedStableFunc(slices.Values(records), func(a, b emitted) int {
		return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.order, b.order))
	})
}

// group returns the records of each call of Reduce. Those have one key, and for a combiner also one order.
func group(records []emitted, role wire.Role) (groups [][]emitted) {
	records = sorted(records)
	for i, e := range records {
		if i == 0 || e.key != records[i-1].key || role == wire.Combine && e.order != records[i-1].order {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], e)
	}
	return groups
}

func (r *jobRun) reduce(role wire.Role, reducer sdk.Reducer, records []emitted) ([]emitted, error) {
	return runTask(r, role, reducer, func(t *task, reducer sdk.Reducer) error {
		defer t.LeaveGroups()
		for _, g := range group(records, role) {
			if err := t.reduceGroup(reducer, g); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *task) reduceGroup(reducer sdk.Reducer, rest []emitted) error {
	var value []byte
	key, order := []byte(rest[0].key), []byte(rest[0].order)
	defer func() { poison(key, order, value) }()
	values := func(yield func([]byte) bool) (ended bool) {
		for len(rest) > 0 {
			poison(order, value)
			order, value, rest = []byte(rest[0].order), []byte(rest[0].value), rest[1:]
			t.SetOrder(order)
			if !yield(value) {
				return false
			}
		}
		return true
	}
	t.EnterGroup(key, order)
	once := t.Values(values)
	return t.try(onKey(rest[0].key), func(t *sdk.Task) error { return reducer.Reduce(t, key, once) })
}
