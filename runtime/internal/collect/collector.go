// Package collect turns the records that a mapper emits into one sorted, partitioned run.
//
//	records -> [hash table] -> sort buffer -> spills -> merge -> map output
//
// The table is there when the job has a combiner: it applies a builtin on insertion, or groups
// values for user code. When the sort buffer reaches its threshold, the whole of it is handed to
// a goroutine that sorts and spills it. Meanwhile records wait, unsorted, in the rest of the
// memory. If there was no spill, the buffer goes straight to the map output.
package collect

import (
	"context"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// Config describes a collector.
type Config struct {
	Memory       []byte // 8-byte aligned; all of it serves the final merge
	SortBuffer   int    // how much of Memory holds records
	SpillPercent float64
	InputSize    int64 // a hint for the table's first size
	Partitions   int
	Partitioner  Partitioner
	Builtin      builtin.Op
	Combiner     Combiner  // or nil
	Unordered    bool      // the Combiner may emit its keys in any order, so it cannot serve a merge
	Optional     bool      // combining may be left out where keys seldom repeat, or records are few
	SortKeys     *SortKeys // or nil
	Merge        merge.Config
}

// Stats counts what a collector did. Of a Combiner's input it counts only the values that went to
// WriteGroup, and the caller adds the rest.
type Stats struct {
	Records, Bytes        int64 // what it was given
	CombineIn, CombineOut int64
	Spills, ExtraMerges   int64
	SpilledRecords        int64
}

// A Collector is used by one goroutine at a time.
type Collector struct {
	config         Config
	spiller        spiller
	records, bytes int64
	failure        error

	table        *hashTable
	hashCombiner hashCombiner
	received     int64 // how many records the table has taken since it was last empty
	combinedAway int64
	trial        struct{ records, taken int }
	bypassLeft   int // how many more bytes are to bypass the table
}

const (
	// If nine in ten of trialRecords records bring a new key, combining costs more than it saves, and the
	// next bypassBytes bytes bypass the table.
	trialRecords = 128 << 10
	bypassBytes  = 256 << 20
)

// New returns a collector, which must be closed.
func New(ctx context.Context, config Config) *Collector {
	return &Collector{config: config, spiller: spiller{ctx: ctx}}
}

// arrange shares out the memory, once a batch shows how long the records are.
func (c *Collector) arrange(batch []byte) {
	const leastTable = 4 << 10
	if c.spiller.buffer != nil {
		return
	}
	config := c.config
	memory, size := config.Memory, config.SortBuffer
	wanted := int(min(config.InputSize/64, 1<<20))
	switch {
	case config.Combiner != nil:
		g := newGroupCombiner(carve(&memory, max(size*5/8, leastTable)), wanted, config.Combiner, c.spiller.add)
		c.table, c.hashCombiner, size = g.hashTable, g, size*3/8
	case config.Builtin != builtin.None && config.Builtin != builtin.Aggregate: // a slot cannot hold an aggregator
		// usualKey is the bytes that a key takes in the table, with its share of empty slots.
		const enough, usualKey = 96 << 20, 96
		share := min(size/3, enough)
		// Each new key also puts its record into the buffer, so the memory is divided for both to fill together.
		if records, _ := wire.Count(batch); config.Builtin == builtin.First && records > 0 {
			share = min(share, max(size/(usualKey+len(batch)/int(records))*usualKey, size/16))
		}
		c.table, size = newHashTable(carve(&memory, max(share, leastTable)), wanted), size-share
		out := batches.Builder{Sink: c.spiller.add}
		if config.Builtin == builtin.First {
			c.hashCombiner = &firstCombiner{c.table, out}
		} else {
			c.hashCombiner = &builtinCombiner{c.table, builtin.Accumulator{Op: config.Builtin, ByOrder: true, Out: out}}
		}
	}
	size, sorted := min(size, len(memory)), c.config
	if config.SortKeys != nil {
		sorted.Builtin, sorted.Combiner = builtin.None, nil
	}
	if config.SortKeys != nil && c.table != nil {
		before := len(memory)
		c.table.guard = &tieGuard{sortKeys: config.SortKeys, memory: view[uint64](carve(&memory, 8*len(c.table.memory)))}
		c.table.guard.reset(len(c.table.slots))
		size = min(max(size-before+len(memory), size/2), len(memory))
	}
	c.spiller.init(&sorted, memory[:size])
}

// carve cuts about n bytes off the start of memory, and keeps the rest aligned to a cache line.
func carve(memory *[]byte, n int) []byte {
	n = (n + 63) &^ 63
	part := (*memory)[:n:n]
	*memory = (*memory)[n:]
	return part
}

// Write collects a batch. Once it has failed, it and Finish go on failing.
func (c *Collector) Write(batch []byte) error {
	if c.failure == nil {
		c.failure = c.collect(batch)
	}
	return c.failure
}

func (c *Collector) collect(batch []byte) error {
	defer c.config.Merge.Meter.Since(meter.Sorting, time.Now())
	c.arrange(batch)
	c.bytes += int64(len(batch))
	if c.hashCombiner == nil || c.bypassLeft > 0 {
		c.bypassLeft -= len(batch)
		return c.bypass(batch)
	}
	for at := 0; at < len(batch); {
		lookups, err := c.table.prepare(batch, at)
		if err != nil {
			return err
		}
		n, err := c.hashCombiner.take(lookups, batch)
		if err != nil {
			return err
		}
		c.trial.records += n
		c.received += int64(n)
		c.records += int64(n)
		if n > 0 {
			at = int(lookups[n-1].end)
		}
		switch {
		case n == len(lookups):
		case c.table.guard != nil && c.table.guard.tied: // more ties are likely, and each would empty the table
			if c.bypassLeft, err = bypassBytes, c.flushTable(1); err == nil {
				return c.bypass(batch[at:])
			}
		case c.table.taken > 0:
			err = c.flushTable(4)
		default: // too large even for the empty table
			at = int(lookups[0].end)
			err = c.bypass(batch[lookups[0].at:at])
		}
		if err != nil {
			return err
		}
	}
	return c.judgeTrial()
}

func (c *Collector) bypass(batch []byte) error {
	records, err := wire.Count(batch)
	c.records += records
	if err != nil {
		return err
	}
	return c.spiller.add(batch)
}

// judgeTrial starts to bypass the table if too few of the latest records had a repeated key.
func (c *Collector) judgeTrial() error {
	if c.trial.records < trialRecords || c.config.Combiner != nil && !c.config.Optional {
		return nil
	}
	records, added := c.trial.records, c.table.taken-c.trial.taken
	c.trial.records, c.trial.taken = 0, c.table.taken
	if added*10 < records*9 {
		return nil
	}
	c.bypassLeft = bypassBytes
	return c.flushTable(1)
}

// flushTable empties the table, and lets it grow by a factor if there is room.
func (c *Collector) flushTable(growth int) error {
	if c.hashCombiner == nil || c.table.taken == 0 {
		return nil
	}
	if err := c.hashCombiner.flush(); err != nil {
		return err
	}
	c.trial.taken -= c.table.taken
	if c.config.Combiner == nil {
		c.combinedAway += c.received - int64(c.table.taken)
	}
	c.received = 0
	// A table that was mostly empty shrinks, since each flush walks and clears all of it.
	c.table.resize(min(len(c.table.slots)*growth, max(16*c.table.taken, 4<<10)))
	return nil
}

// Finish writes all that was collected to a run at path.
func (c *Collector) Finish(path string) (spill.Summary, Stats, error) {
	if c.failure != nil {
		return spill.Summary{}, Stats{}, c.failure
	}
	start := time.Now()
	c.arrange(nil)
	// If the table has combined all that was collected, only its own keys reach the buffer.
	distinct := c.spiller.c.Builtin != builtin.None && c.received == c.records
	const fewRecords = 32 << 10 // sorting so few takes less time than starting the combiner's process
	if g, ok := c.hashCombiner.(*groupCombiner); ok && c.config.Optional && c.records < fewRecords {
		g.bypasses = true
	}
	err := c.flushTable(0)
	c.config.Merge.Meter.Since(meter.Sorting, start)
	if err != nil {
		return spill.Summary{}, Stats{}, err
	}
	summary, err := c.spiller.finish(path, distinct)
	if c.config.SortKeys != nil && c.config.Combiner == nil && c.table != nil {
		c.spiller.stats.CombineIn, c.spiller.stats.CombineOut = c.records-c.combinedAway, c.records-c.combinedAway
	}
	if g, ok := c.hashCombiner.(*groupCombiner); ok {
		c.spiller.stats.CombineIn += g.values
	}
	c.spiller.stats.CombineIn += c.combinedAway
	c.spiller.stats.Records, c.spiller.stats.Bytes = c.records, c.bytes
	return summary, c.spiller.stats, err
}

// Close waits for a spill in progress, after which the memory is free.
func (c *Collector) Close() { _ = c.spiller.close() }
