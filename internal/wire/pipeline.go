package wire

import (
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/names"
)

// A Question holds the settings that the description of a [Pipeline] may depend on.
type Question struct {
	Params  string  `json:"params,omitempty"` // a TOML document
	Formats Formats `json:"formats,omitzero"`
}

// A Pipeline is the graph of a job. A typed plugin describes its own, and the host compiles one from a spec's stages.
type Pipeline struct {
	Error string `json:"error,omitempty"` // why it cannot be built; nothing else is then set
	Steps []Step `json:"steps"`           // they are numbered from 1
	Nodes []Node `json:"nodes"`           // each comes after those that feed it, except for the edges back into a loop
	// Params are the keys that were read to build it, as in [Done]. HasSetup says that its tasks may read others.
	Params   []string `json:"params,omitempty"`
	HasSetup bool     `json:"has_setup,omitempty"`
	// Misspelt maps each key that was not read to a field of a similar name that got no value.
	Misspelt map[string]string `json:"misspelt,omitempty"`
	// FirstRoundOf names the loop that runs only once, since [Formats.Until] is one of its steps.
	FirstRoundOf string `json:"first_round_of,omitempty"`
}

// MostNodes is small enough that one byte can number the sinks of a [Segment].
const MostNodes = 120

// A Step is one of the user's steps. One that [Formats.Until] has dropped has no name.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"` // in the source, as in "main.go:21"
	// Calls says that it calls a service or a command. That is slow and may cost money, so no sample runs it.
	Calls   bool   `json:"calls,omitempty"`
	Command string `json:"command,omitempty"` // the name of the spec's command that it uses
	PartOf  string `json:"part_of,omitempty"` // the name of the group of steps that one call of the user's has added

	// From lists the steps whose rows it takes, port by port. Uses lists its side inputs, and Loop is the loop in whose rounds it runs.
	From []int `json:"from,omitempty"`
	Uses []int `json:"uses,omitempty"`
	Loop int   `json:"loop,omitempty"`
}

func (s Step) String() string { return s.Name + " (" + s.Place + ")" }

// A Node is a step that the host must know of, since rows may have to be stored before it. Any other step runs with the node before it.
type Node struct {
	Name   string     `json:"name"`
	Kind   NodeKind   `json:"kind"`
	Steps  []int      `json:"steps"`            // the node's own step, and then those that run with it
	Inputs [][]string `json:"inputs,omitempty"` // for each port, the nodes that feed it
	Uses   []string   `json:"uses,omitempty"`   // the Gather or Store nodes that are its side inputs
	Loop   string     `json:"loop,omitempty"`   // the Loop node in each of whose rounds it runs
	// Stage names the spec's stage that the node was compiled from. It is empty for a plugin's step.
	Stage string `json:"-"`

	// Types describes the types of the records that the node makes of its input, and RawTypes those of the rows at each port of a node
	// with side inputs. Stored work that was done with other types cannot be reused.
	Types    string   `json:"types,omitempty"`
	RawTypes []string `json:"held_types,omitempty"`

	// Tags are those of the inputs that a Read node reads, or none if it reads all. ReadsFields says that those inputs must be of a
	// format that has fields.
	Tags        []string `json:"tags,omitempty"`
	ReadsFields bool     `json:"reads_fields,omitempty"`
	Decodes     bool     `json:"decodes,omitempty"` // it takes whole files of the format "bytes"
	// Fields are the fields that a Read node reads, for the formats that can decode just those.
	Fields []names.Name `json:"fields,omitempty"`

	Spread Spread `json:"spread,omitempty"` // of a Shuffle or a Join
	// Folds says that the node aggregates records before it emits them, so their total size depends on the memory. The node is also
	// their combiner.
	Folds bool `json:"folds,omitempty"`
	// KeepsValues says that those records hold a value for each row. They then need more tasks, and a combiner would not shrink them.
	KeepsValues bool `json:"keeps_values,omitempty"`
	KeepsFirst  bool `json:"keeps_first,omitempty"` // the builtin "first" may be its combiner
	Numbered    bool `json:"numbered,omitempty"`    // its records depend on [Work.Task]
	// Few says that it usually gets few records. They are stored first, so that their own size chooses its tasks.
	Few bool `json:"few,omitempty"`

	Join   JoinKind `json:"join,omitempty"`
	Rounds int      `json:"rounds,omitempty"` // the most that a Loop may take

	// These belong to a Write node. Output is the output's name, which is empty for the main one. Header is the first line of each part,
	// without its line end.
	Output  string       `json:"output,omitempty"`
	Columns []string     `json:"columns,omitempty"`
	Header  []byte       `json:"header,omitempty"`
	Schema  *column.Type `json:"schema,omitempty"` // of Parquet
	// ColumnsFrom, if set, names the Gather node that finds the rest of the columns in the rows. Its table has a [Heading].
	ColumnsFrom string `json:"columns_from,omitempty"`
}

// A Heading replaces the header and the schema of a Write node. It lies as JSON under [HeadingKey] in a table.
type Heading struct {
	Header []byte       `json:"header,omitempty"`
	Schema *column.Type `json:"schema,omitempty"`
}

// HeadingKey is the key of a [Heading].
const HeadingKey = "heading"

// NoOutput is the output of a Write node that only makes the steps before it run. It gets no rows, and is not committed.
const NoOutput = "."

// A NodeKind says what a node needs of the host.
type NodeKind string

// The kinds.
const (
	Read    NodeKind = "read"
	Wait    NodeKind = "wait"    // an ordinary step, which waits for its side inputs
	Shuffle NodeKind = "shuffle" // takes its records sorted, in a reducer
	Join    NodeKind = "join"
	Gather  NodeKind = "gather" // takes all its records in one task, and makes a side input of them
	Loop    NodeKind = "loop"   // starts each round
	Exit    NodeKind = "exit"   // gives the rows of a loop's last round
	Write   NodeKind = "write"

	// Only a spec's stages compile to these.
	Mappers NodeKind = "mappers" // runs a stage's mappers, on files and on what the Store nodes at its ports hold
	Store   NodeKind = "store"   // keeps a stage's records once, for any number of readers
)

// ExitOf returns the name of a loop's Exit node.
func ExitOf(loop string) string { return loop + ".end" }

// KeyFilterOf names a join's key filter, which is a table of the keys of one side. The other side's rows are dropped unless their key is in it.
func KeyFilterOf(join string) string { return join + ".keys" }

// The ports of the nodes that have several.
const (
	Left      = 0
	Right     = 1
	LoopStart = 0
	LoopNext  = 1
	LoopDone  = 2 // any record there ends the loop
	SideInput = 1 // takes the side input that a Gather makes
)

// A Spread says how a node's keys are shared out among reduce tasks.
type Spread string

// The spreads.
const (
	ByKey   Spread = "hash"
	ByRange Spread = "range"
	ToOne   Spread = "one"
)

// A Port is one input of a node. Its records are what the node makes of the rows before they are stored or shuffled, such as keys
// and values. If it is Raw, they are the rows themselves, which the node has not seen yet.
type Port struct {
	Node   string `json:"node"`
	Number int    `json:"number,omitempty"`
	Raw    bool   `json:"held,omitempty"`
}

// Work is what one task of a pipeline is to do.
type Work struct {
	Segment Segment           `json:"segment"`
	Formats Formats           `json:"formats"`
	Tables  map[string][]byte `json:"tables,omitempty"` // paths, by node
	Task    int               `json:"task,omitempty"`   // the task's number in its phase, with its section's number in the higher bits
	// Sample says that only the number, the size and the keys of the records count. A step then emits a record for each row.
	Sample bool `json:"sample,omitempty"`
	// BatchRows is the most rows that a step may take at once, or 0 to let the plugin choose.
	BatchRows int `json:"batch_rows,omitempty"`
	// Commands has the spec's commands for steps, by name.
	Commands map[string]CommandSize `json:"commands,omitempty"`
}

// A Segment is the part of a pipeline that one task runs: rows enter at a port, and pass on until they reach sinks.
type Segment struct {
	From    Port     `json:"from"`              // with no node, the host passes records on as they are
	Through []string `json:"through,omitempty"` // the Wait nodes on the way, and the joins that look a side up
	// If there are several sinks, the last byte of each record's order is the index of its own.
	Sinks []Sink `json:"sinks"`
}

// A Sink is where the host puts the records of a port.
type Sink struct {
	Port
	Kind SinkKind `json:"kind"`
}

// A SinkKind says what the host makes of a sink's records.
type SinkKind string

// The kinds.
const (
	ToRun      SinkKind = "run"
	ToShuffle  SinkKind = "shuffle" // only a segment's first sink
	ToTable    SinkKind = "table"   // a table of package lookup
	ToKeyTable SinkKind = "keys"    // such a table with each key once, and no values
	ToPart     SinkKind = "part"
)

// Node returns the node of a name, or an empty one.
func (p *Pipeline) Node(name string) *Node {
	if at := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.Name == name }); at >= 0 {
		return &p.Nodes[at]
	}
	return new(Node)
}

// Processes returns how many plugin processes a task may need at once: one for the steps, if there are any, and one more if a
// shuffle has a combiner.
func (p *Pipeline) Processes() (count int) {
	for _, n := range p.Nodes {
		if n.Combines() && n.Kind == Shuffle {
			return 2
		}
		if n.Kind == Read {
			count = 1
		}
	}
	return count
}

// Combines reports whether a node is the combiner of its own records.
func (n *Node) Combines() bool { return n.Folds && !n.KeepsValues }

// Reads reports whether a node takes the input with a tag.
func (n *Node) Reads(tag string) bool {
	return (n.Kind == Read || n.Kind == Mappers) && (len(n.Tags) == 0 || slices.Contains(n.Tags, tag))
}

// CheckTags refuses a step that reads an input which does not exist. It also refuses an input that no step reads, unless Until has
// dropped some steps.
func (p *Pipeline) CheckTags(formats Formats) error {
	tags := formats.Tags
	for _, n := range p.Nodes {
		for _, tag := range n.Tags {
			if !slices.Contains(tags, tag) {
				return fmt.Errorf("step %s reads the input tagged %q, and the inputs' tags are %q: give an input that tag", p.Steps[n.Steps[0]-1], tag, tags)
			}
		}
	}
	for _, tag := range tags {
		if formats.Until == "" && !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Reads(tag) }) {
			return fmt.Errorf("no step reads the input tagged %q: name it in flow.Read, or remove it", tag)
		}
	}
	return nil
}

// Types describes the types of the records at a port.
func (p *Pipeline) Types(port Port) string {
	n := p.Node(port.Node)
	if port.Raw && port.Number < len(n.RawTypes) {
		return n.RawTypes[port.Number]
	}
	return n.Types
}

// Running lists the nodes that run in a segment, including the sinks that turn rows into their records.
func (s *Segment) Running() []string {
	if s.From.Node == "" {
		return nil
	}
	nodes := append([]string{s.From.Node}, s.Through...)
	for _, sink := range s.Sinks {
		if !sink.Raw && !slices.Contains(nodes, sink.Node) {
			nodes = append(nodes, sink.Node)
		}
	}
	return nodes
}

// StepsOf lists the steps that run in a segment, in their order.
func (p *Pipeline) StepsOf(s *Segment) (steps []int) {
	for _, name := range s.Running() {
		own := p.Node(name).Steps
		if (name != s.From.Node || s.From.Raw) && !slices.Contains(s.Through, name) {
			own = own[:min(len(own), 1)]
		}
		steps = append(steps, own...)
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

// CallingSteps lists the steps of a segment that call a service or a command.
func (p *Pipeline) CallingSteps(s *Segment) (calling []Step) {
	for _, number := range p.StepsOf(s) {
		if step := p.Steps[number-1]; step.Calls {
			calling = append(calling, step)
		}
	}
	return calling
}
