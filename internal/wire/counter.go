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
	MapInputRecords      = "MAP_INPUT_RECORDS"
	MapOutputRecords     = "MAP_OUTPUT_RECORDS"
	MapOutputBytes       = "MAP_OUTPUT_BYTES"
	MapMaterializedBytes = "MAP_OUTPUT_MATERIALIZED_BYTES"
	MapSkippedRecords    = "MAP_SKIPPED_RECORDS"
	CombineInputRecords  = "COMBINE_INPUT_RECORDS"
	CombineOutputRecords = "COMBINE_OUTPUT_RECORDS"
	SpilledRecords       = "SPILLED_RECORDS"
	ShuffledMaps         = "SHUFFLED_MAPS"
	ReduceShuffleBytes   = "REDUCE_SHUFFLE_BYTES"
	ReduceInputGroups    = "REDUCE_INPUT_GROUPS"
	ReduceInputRecords   = "REDUCE_INPUT_RECORDS"
	ReduceOutputRecords  = "REDUCE_OUTPUT_RECORDS"
	BytesRead            = "BYTES_READ"
	BytesWritten         = "BYTES_WRITTEN"
	ReduceInputBytes     = "REDUCE_INPUT_BYTES"
	Spills               = "SPILLS"
	ExtraMerges          = "EXTRA_MERGES"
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
