package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/spec"
)

// Costs in memory, as measured. docs/architecture.md lists them under "The memory budget".
const (
	mib = 1 << 20

	hostCost         = 16 * mib // mrt's code, and Go's runtime
	idleCodeCost     = 22 * mib // more of mrt's code and the plugin's, which stays resident only until the kernel needs the pages
	pluginCodeCost   = 6 * mib  // shared by all processes of a plugin
	fileCost         = 150      // for each input file, plus twice the length of its path
	taskCost         = 2000
	attemptCost      = 2 * mib // buffers for reading and writing
	sinkCost         = mib / 2 // more such buffers for each further sink of a pipeline
	decoderCost      = 10 * mib
	decodeThreadCost = 40 * mib
	pagesCost        = 24 * mib // for decoding Parquet's pages
	recordCopies     = 3        // the longest record may be in a reader, a batch and a plugin at once
	sortKeyCopies    = 4        // further copies under shuffle.sort_by, where a record also carries its sort key
	folderShare      = 4        // the list of the parts in keyed folders gets memory/folderShare

	mostDecodeThreads = 16 // one mapper cannot keep up with more
	leastTaskMemory   = 10 * mib
	leastWorkspace    = 2 * mib
	goodWorkspace     = 8 * mib   // with less, another worker would do more harm than good
	mostWorkspace     = 512 * mib // a larger sort buffer is no faster
)

// Costs in open files.
const (
	hostFiles    = 24
	attemptFiles = 6
	childFiles   = 8
)

// A Budget is how a job's memory and open files are shared out.
type Budget struct {
	Memory  int64
	Workers int
	// ForTables is the memory that is left for a pipeline's lookup tables, up to pipeline.lookup_size.
	ForTables int64
	Limits    desc.Limits // before a stage's own sort_buffer and merge_factor are applied: see For
}

// requirements are the costs of a plan that do not depend on how much memory the job has.
type requirements struct {
	runtime     spec.Runtime
	host        int64
	attempt     int64
	window      int64 // what an attempt's decoder keeps beyond decoderCost, if the memory allows
	longWindow  int64 // a compression window beyond desc.UsualWindow, for which the job must have room
	children    int   // how many child processes one attempt has
	folds       bool  // the child processes keep tables of aggregates
	sortBuffer  int64
	mergeFactor int
	batchRows   int
	tasks       int64
	folders     bool // the output has folders, which take a share of the workspace
	keyed       bool // the keys decide how many folders there are
	sortKeys    bool
	objects     bool  // some input or run is an object, and so is read ahead
	tables      int64 // memory for a pipeline's lookup tables, which all its tasks share
	commands    []spec.StepCommand

	slotDoublings int
}

// Budget shares out the memory of a machine. If that is too little, its error says how much would be enough.
func (p *Plan) Budget(m Machine) (Budget, error) {
	r := p.Spec.Runtime
	if r.Executor == spec.OnKubernetes {
		r.Workers, _, r.Memory = PodResources(p.Spec)
	}
	return p.BudgetOf(m, orAuto(r.Memory, m.Memory/4), int(orAuto(int64(r.Workers), int64(m.Cores))))
}

// BudgetHere is Budget for this machine.
func (p *Plan) BudgetHere() (Budget, error) {
	machine, err := ThisMachine()
	if err != nil {
		return Budget{}, err
	}
	return p.Budget(machine)
}

// BudgetOf is Budget for a given amount of memory, and at most the wanted number of workers.
func (p *Plan) BudgetOf(m Machine, memory int64, wanted int) (Budget, error) {
	n := p.requirements()
	for workers := min(wanted, 4096); workers > 0; workers-- {
		b, fits := n.share(memory, workers)
		files := (m.OpenFiles-hostFiles)/workers - attemptFiles - n.children*childFiles
		if n.folders {
			files -= desc.OpenFolders
		}
		if n.objects {
			files -= min(blob.MostFetching, files/2) // for connections
		}
		roomy := b.Limits.Workspace >= goodWorkspace && b.ForTables >= n.tables || workers == 1 || n.runtime.Workers != spec.Auto
		if fits && roomy && files >= max(n.mergeFactor, 2) {
			if p.decodesOnItsOwnCore(workers) {
				b = n.withLongSlots(b)
			}
			b.Limits.MergeFactor = min(files, b.Limits.Workspace/spill.ReaderMemory)
			b.Limits.CachedRun = p.cachedRun(m.Memory - memory)
			return b, nil
		}
	}
	if _, fits := n.share(memory, 1); fits {
		least := hostFiles + attemptFiles + n.children*childFiles + max(n.mergeFactor, 2)
		if n.folders {
			least += desc.OpenFolders
		}
		return Budget{}, fmt.Errorf("with a shuffle.merge_factor of %d this job needs %d open files, and the limit is %d: raise ulimit -n, or lower the factor",
			max(n.mergeFactor, 2), least, m.OpenFiles)
	}
	return Budget{}, n.tooSmall(memory)
}

// cachedRun returns how many bytes of each run need not be compressed, because the kernel has memory to spare for all
// the runs. Runs are never synced, so they are then read from the page cache while the kernel writes them in the
// background.
func (p *Plan) cachedRun(spare int64) int64 {
	// The page cache must hold the input, its runs, the output and a margin. The bound is for a task that emits far
	// more than it reads.
	const copies, bound = 4, 2 * planner.TaskBytes
	var input int64
	for _, s := range p.Listed {
		input += s.expanded
	}
	if r := p.Spec.Runtime; r.Scratch != "" || r.Executor == spec.OnSlurm || r.Executor == spec.OnKubernetes || r.Cache || copies*input > spare {
		return 0
	}
	return bound
}

func (p *Plan) requirements() requirements {
	n := requirements{runtime: p.Spec.Runtime, objects: p.Spec.Runtime.Scratch != "", batchRows: p.Spec.Pipeline.BatchRows, host: hostCost, attempt: attemptCost, commands: p.Spec.Commands}
	for f := range p.Files() {
		n.host += fileCost + 2*int64(len(f.Path))
		n.objects = n.objects || blob.IsObject(f.Path)
		if f.Compressed() {
			n.attempt, n.window = attemptCost+decoderCost, max(n.window, f.Window()-decoderCost/2)
		}
		if f.Content == filetype.Parquet && !f.Opaque {
			n.window = max(n.window, pagesCost)
		}
	}
	if n.window > desc.UsualWindow {
		n.attempt, n.window, n.longWindow = n.attempt+n.window, 0, n.window+decoderCost/2
	}
	for _, s := range p.Listed {
		n.tasks += s.mapTasks() + int64(s.Reduces)
		n.sortKeys = n.sortKeys || s.Shuffle.SortBy != "" && s.Reduces > 0
		n.sortBuffer, n.mergeFactor = max(n.sortBuffer, s.Shuffle.SortBuffer), max(n.mergeFactor, s.Shuffle.MergeFactor)
		mapper := 0
		for _, in := range s.Inputs {
			mapper = max(mapper, processes(in.Map))
		}
		inMap := mapper + processes(s.Combine)
		if s.Shuffle.Partitioner == spec.ByPlugin {
			inMap++
		}
		n.children = max(n.children, inMap, processes(s.Reduce))
	}
	out := p.Spec.Output
	n.host, n.keyed = n.host+taskCost*min(n.tasks, 1<<40), len(out.Templates()) > 0
	n.folders = len(out.Named) > 0 || n.keyed
	writers := n.addGraph(p)
	n.attempt += int64(writers) * output.WriterMemory(out.Compression, out.PageCompression, out.CompressionLevel)
	if n.children > 0 {
		n.host += pluginCodeCost
	}
	return n
}

// addGraph adds what any stage of the graph may need, and returns the number of its outputs.
func (n *requirements) addGraph(p *Plan) (writers int) {
	n.children = max(n.children, p.Graph.Processes())
	sinks, mostSinks := map[string]int64{}, int64(1)
	for _, node := range p.Graph.Nodes {
		for _, from := range slices.Concat(node.Inputs...) {
			if p.Graph.Node(from).Kind != wire.Store {
				// The readers of a Store node share one run.
				sinks[from]++
			}
			mostSinks = max(mostSinks, sinks[from])
		}
		if node.Kind == wire.Write {
			writers++
		}
		n.folds = n.folds || node.Folds && node.Kind == wire.Shuffle
		if node.Kind == wire.Join {
			n.tables = p.Spec.Pipeline.LookupSize
		}
	}
	n.attempt += (mostSinks - 1) * sinkCost
	return writers
}

func processes(r spec.Role) int {
	if r.External() {
		return 1
	}
	return 0
}

func orAuto(set, auto int64) int64 {
	if set == spec.Auto {
		return auto
	}
	return set
}

func maxRecord(r spec.Runtime, memory int64) int {
	return int(orAuto(r.MaxRecord, min(memory/16, 1<<30)))
}

// decodeMemory returns how much of its share of the memory a worker may use to decode a file.
func decodeMemory(share int64) int64 { return share / 2 }

// share divides the memory among some workers, and reports whether each gets the least that it needs.
func (n requirements) share(total int64, workers int) (b Budget, fits bool) {
	memory := total
	for _, c := range n.commands {
		memory -= int64(c.Processes) * c.Memory
	}
	if memory <= 0 {
		return b, false
	}
	each, taskShare := memory/int64(workers), int64(12)
	if n.folds {
		// Aggregates get more memory, since a row that does not fit in their table must be sorted.
		taskShare = 6
	}
	l := desc.Limits{
		MaxRecord:    maxRecord(n.runtime, memory),
		TaskMemory:   orAuto(n.runtime.TaskMemory, max(leastTaskMemory, each/taskShare)),
		SlotSize:     int(min(max(each/128, 128<<10), 2*mib)) &^ 8191 << n.slotDoublings,
		DecodeMemory: decodeMemory(each),
		BatchRows:    n.batchRows,
		Timeout:      n.runtime.Timeout,
		LogSize:      n.runtime.LogSize,
	}
	// Beside the shared slots, the host may hold batches that it rewrites for a command, or that are longer than a
	// slot.
	child := l.TaskMemory + int64(wire.MappingSize(l.SlotSize)+wire.Slots*l.SlotSize)
	workspace := (memory-n.host-recordCopies*int64(l.MaxRecord))/int64(workers) - n.attempt - int64(n.children)*min(child, memory)
	if n.objects {
		workspace -= max(desc.ReadAhead(l.DecodeMemory), blob.LeastAhead)
	}
	least := max(leastWorkspace, n.sortBuffer, int64(n.mergeFactor)*spill.ReaderMemory)
	if n.folders {
		least = least * desc.FolderShare / (desc.FolderShare - 1)
	}
	// A job can run without the memory in room. So that is taken only from what the workspace can spare, and its lack
	// is no reason to refuse the job.
	room, toMerge := n.tables+n.window*int64(workers), int64(goodWorkspace)
	if n.sortKeys {
		room += sortKeyCopies * int64(l.MaxRecord)
		// A merge holds two records, each with its sort key. Records that do not fit in the workspace go on the heap.
		toMerge = max(toMerge, 2*(2*int64(l.MaxRecord)+spill.ReaderMemory))
	}
	if n.keyed {
		room, l.Folders = room+memory/folderShare, desc.MostParts(memory)
	}
	spared := setAside(workspace, room/int64(workers), goodWorkspace)
	spared = setAside(spared, idleCodeCost/int64(workers), toMerge)
	l.Workspace = int(max(min(spared, mostWorkspace), least))
	l.SortBuffer = l.Workspace &^ 4095
	return Budget{total, workers, min(max(workspace-int64(l.Workspace)+1, 0)*int64(workers), n.tables), l}, workspace >= least && l.TaskMemory < memory
}

// setAside takes a cost out of a workspace, but does not take the workspace below floor.
func setAside(workspace, cost, floor int64) int64 { return max(workspace-cost, min(workspace, floor)) }

// For returns an attempt's limits in a stage.
func (b Budget) For(s *Stage) desc.Limits {
	l := b.Limits
	l.SortBuffer = int(orAuto(s.Shuffle.SortBuffer, int64(l.SortBuffer)))
	l.MergeFactor = cmp.Or(max(s.Shuffle.MergeFactor, 0), l.MergeFactor)
	if s.Planned != nil && s.Planned.Single {
		// One task builds a lookup table while the other workers wait, so it may use their cores.
		l.DecodeThreads = min(b.Workers, mostDecodeThreads)
	}
	if s.Bytes > 0 {
		// A task with much of the input leaves workers idle, and its decoder takes their cores and memory.
		workers := math.Round(float64(b.Workers) * float64(s.Maps[0].Bytes) / float64(s.bytesOfWave()))
		l.DecodeThreads = int(min(workers, workers*float64(l.DecodeMemory)/decodeThreadCost, mostDecodeThreads))
		l = b.withLanes(l, s)
	}
	return l
}
