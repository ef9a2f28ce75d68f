package desc

import (
	"slices"
	"time"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/spec"
)

// Code is the code of one stage.
type Code struct {
	Maps                       []Role // one for each input
	Combine, Reduce, Partition Role
	Params                     string
	Side                       Bundle

	Pipeline wire.Pipeline // the job's graph

	// The remaining fields are set only for a pipeline. Typed is its plugin, which can run any segment of the graph.
	Typed    Role
	Formats  wire.Formats
	Commands []StepCommand // sorted by name
}

// A StepCommand is a program that a pipeline's steps pass their rows through: see spec.StepCommand.
type StepCommand struct {
	Name string
	Role
	// Side is the key of the side files, since the command may import modules from them.
	Side Key
	wire.CommandSize
	Memory  int64
	Timeout time.Duration
}

// Version returns a hash of everything that can change the command's results.
func (c StepCommand) Version() Key {
	return NewHasher().Add(c.Name, c.Binary.SHA256).Keys(c.Scripts, c.Side).Int(int64(c.BatchRows), int64(len(c.Command.Args))).Add(c.Command.Args...).Add(c.Command.Env...).Key()
}

// CommandsOf returns the commands that the steps of a segment use.
func (c Code) CommandsOf(s *wire.Segment) (used []StepCommand) {
	for _, command := range c.Commands {
		if slices.ContainsFunc(c.Pipeline.CallingSteps(s), func(step wire.Step) bool { return step.Command == command.Name }) {
			used = append(used, command)
		}
	}
	return used
}

// A Role is the code that runs as a mapper, combiner, reducer or partitioner. The zero value is the identity.
type Role struct {
	Binary  Binary
	Entry   string
	Builtin spec.Builtin
	// If Command is set, Binary is the directory of its scripts, and Scripts is the key of their contents.
	Command *Command
	Scripts Key
	Depth   int // see Bundle
	// Numbered says that the code may read its task's number, which is then part of the code key.
	Numbered bool
	// Fields are the names of the fields that the code can take as columns.
	Fields []names.Name
}

// External reports whether the role needs a process.
func (r Role) External() bool { return r.Binary.Path != "" }

// Reducer returns what runs in a reduce task: the reducer, or the combiner if there is none.
func (c Code) Reducer() (wire.Role, Role) {
	if c.Reduce.External() || c.Reduce.Builtin != "" {
		return wire.Reduce, c.Reduce
	}
	return wire.Combine, c.Combine
}

// A Binary is a snapshot of an executable.
type Binary struct{ Path, SHA256 string }

// A Bundle is a snapshot of some files in one directory.
type Bundle struct {
	Dir string
	Key Key // hash of the files' names and contents
	// Depth is how many folders above Dir belong to the bundle too. They hold the files whose names start with "..".
	Depth int
}
