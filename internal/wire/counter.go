package wire

import (
	"fmt"
	"slices"
)

// A job's own counters are limited, since every task's record holds them all, and the driver keeps those in memory.
const (
	MaxCounters    = 1000
	MaxCounterName = 256
)

// These are the counters that mrt keeps. All but the last three have Hadoop's names.
const (
	MapInputRecords      = "MAP_INPUT_RECORDS"             // records read, including skipped ones
	MapOutputRecords     = "MAP_OUTPUT_RECORDS"            // records that mappers emitted, except to named outputs
	MapOutputBytes       = "MAP_OUTPUT_BYTES"              // bytes of those records
	MapMaterializedBytes = "MAP_OUTPUT_MATERIALIZED_BYTES" // bytes of map output on disk, after combining and compression
	MapSkippedRecords    = "MAP_SKIPPED_RECORDS"           // records dropped under runtime.skip_records
	CombineInputRecords  = "COMBINE_INPUT_RECORDS"         // records into the combiners of map tasks
	CombineOutputRecords = "COMBINE_OUTPUT_RECORDS"        // records out of those combiners
	SpilledRecords       = "SPILLED_RECORDS"               // records written to sorted runs, each time that they are
	ShuffledMaps         = "SHUFFLED_MAPS"                 // map outputs opened by reduce tasks
	ReduceShuffleBytes   = "REDUCE_SHUFFLE_BYTES"          // bytes read from those map outputs
	ReduceInputGroups    = "REDUCE_INPUT_GROUPS"           // keys that reached reduce tasks, except in a join that needs no sort
	ReduceInputRecords   = "REDUCE_INPUT_RECORDS"          // values that reached reduce tasks
	ReduceOutputRecords  = "REDUCE_OUTPUT_RECORDS"         // records that reducers emitted, except to named outputs
	BytesRead            = "BYTES_READ"                    // bytes of the splits, or of an earlier stage's records, as stored
	BytesWritten         = "BYTES_WRITTEN"                 // bytes of the parts after compression, except those of named outputs
	ReduceInputBytes     = "REDUCE_INPUT_BYTES"            // bytes of the records that reached reduce tasks
	Spills               = "SPILLS"                        // times that a map task wrote its buffer to disk
	ExtraMerges          = "EXTRA_MERGES"                  // merges needed because there were more runs than shuffle.merge_factor
)

// EngineCounters lists them.
var EngineCounters = []string{
	MapInputRecords, MapOutputRecords, MapOutputBytes, MapMaterializedBytes, MapSkippedRecords,
	CombineInputRecords, CombineOutputRecords, SpilledRecords, ShuffledMaps, ReduceShuffleBytes,
	ReduceInputGroups, ReduceInputRecords, ReduceOutputRecords, BytesRead, BytesWritten, ReduceInputBytes, Spills, ExtraMerges,
}

// CheckCounter returns an error unless a task that has so many counters may add one of this name.
func CheckCounter(name string, has int) error {
	switch {
	case has >= MaxCounters:
		return fmt.Errorf("a task may have %d counters, and %.60q is one more: emit records to count by key", MaxCounters, name)
	case len(name) > MaxCounterName:
		return fmt.Errorf("the counter name %.60q... is longer than %d bytes: shorten it", name, MaxCounterName)
	case slices.Contains(EngineCounters, name):
		return fmt.Errorf("the counter %s is mrt's own: choose another name", name)
	}
	return nil
}
