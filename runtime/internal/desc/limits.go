package desc

import (
	"fmt"
	"time"
)

// Limits are one attempt's share of the job's resources.
type Limits struct {
	Workspace     int // bytes for sorting and merging
	SortBuffer    int // the part of Workspace that holds records
	MergeFactor   int
	SlotSize      int
	BatchRows     int // see wire.Work
	MaxRecord     int
	TaskMemory    int64
	DecodeMemory  int64 // see ReadOptions
	DecodeThreads int   // see ReadOptions.Threads; also the threads that build a lookup table
	CachedRun     int64 // how many bytes of each run are expected to stay in the page cache
	Lanes         int   // see LanesFor
	LaneBytes     int64 // see LanesFor
	Timeout       time.Duration
	LogSize       int64
	Folders       int // the most parts in keyed folders, for the task and for the job; 0 for no limit
}

// LanesFor returns how many mappers a task with that many bytes of input may run at once on its sections: one for each
// LaneBytes, and at most Lanes.
func (l Limits) LanesFor(bytes int64) int {
	if l.Lanes < 2 {
		return 1
	}
	return int(min(max((bytes+l.LaneBytes/2)/l.LaneBytes, 1), int64(l.Lanes)))
}

// OpenFolders is the most parts in folders that a task has open at once.
const OpenFolders = 4

// The commit lists every part in keyed folders, which takes memoryPerPart for each. The rest of the driver takes
// memoryBeforeParts.
const memoryPerPart, memoryBeforeParts = 2 << 10, 24 << 20

// MostParts returns how many parts in keyed folders a job's memory allows.
func MostParts(memory int64) int { return int(max((memory-memoryBeforeParts)/memoryPerPart, 1000)) }

// TooManyParts is the error for more parts in keyed folders than the memory allows.
func TooManyParts(parts, most int) error {
	return &Failure{Cause: BadInput, Message: fmt.Sprintf("output.folder makes at least %d parts, and runtime.memory can list only %d: raise it to %dMiB or more, or choose a template that gives fewer folders",
		parts, most, (memoryBeforeParts+int64(parts)*memoryPerPart+1<<20-1)>>20)}
}

// FolderShare is the divisor that gives the part of a workspace which goes to folders, if the output has any.
const FolderShare = 3

// SampleWindow is how many bytes a sample first reads at each position.
const SampleWindow = 8 << 10

// LeastWindows and MostWindows bound SampleWindows.
const (
	LeastWindows = 256
	MostWindows  = 4096
)

// SampleWindows returns at how many positions a sample first reads, given the number of partitions.
func SampleWindows(partitions int) int64 {
	return int64(min(max(16*partitions, LeastWindows), MostWindows))
}
