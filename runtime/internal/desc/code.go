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
	Maps                       []Role // for each input
	Combine, Reduce, Partition Role
	Params                     string
	Side                       Bundle

	Pipeline wire.Pipeline // the job's graph

	// The rest is set only for a typed plugin. Typed is the role that runs any of its segments.
	Typed    Role
	Formats  wire.Formats
	Commands []StepCommand // by name
}

// A StepCommand is a program that a pipeline's steps pass their rows through: see spec.StepCommand.
type StepCommand struct {
	Name string
	Role
	Side Key // of the side files, from which it may import
	wire.CommandSize
	Memory  int64
	Timeout time.Duration
}

// Version is a key of all that can change the command's results.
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

// A Role is what runs in one role. With nothing set it is the identity.
type Role struct {
	Binary  Binary
	Entry   string
	Builtin spec.Builtin
	// With a command, Binary is the directory of its scripts.
	Command  *Command
	Scripts  Key
	Depth    int          // see Bundle
	Numbered bool         // it may read its task's number
	Fields   []names.Name // that it can take as columns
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
	Dir   string
	Key   Key // of their names and contents
	Depth int // how many folders above Dir belong to it, for the names that start with ".."
}
