package desc

import (
	"maps"
	"slices"

	"github.com/mrt/mrt/runtime/spec"
)

// A Command is a program that speaks Hadoop Streaming's protocol.
type Command struct {
	Args           []string
	KeyFields      int    // how many fields of an output line are its key
	Separator      string // between the fields of an output line
	InputSeparator string // between key and value on stdin

	InputKey        spec.InputKey
	InputTerminator string // empty for LF
	KeepLineBreaks  bool
	Env             []string // as NAME=VALUE, sorted by name
}

// CommandOf returns the command of a role, with args in place of the spec's arguments.
func CommandOf(role spec.Role, args []string) *Command {
	c := &Command{
		Args: args, KeyFields: role.KeyFields, Separator: role.Separator, InputSeparator: role.InputSeparator,
		InputKey: role.InputKey, KeepLineBreaks: role.KeepLineBreaks,
	}
	if role.InputTerminator != "\n" {
		c.InputTerminator = role.InputTerminator
	}
	for _, name := range slices.Sorted(maps.Keys(role.Env)) {
		c.Env = append(c.Env, name+"="+role.Env[name])
	}
	return c
}

// Settings lists what can change the command's result, beyond its arguments, key fields and separators.
// It is hashed into stored keys, so a default adds nothing and the spelling must not change.
func (c *Command) Settings() (settings []string) {
	if c.InputKey != "" {
		settings = append(settings, "input_key="+string(c.InputKey))
	}
	if c.InputTerminator != "" {
		settings = append(settings, "input_terminator="+c.InputTerminator)
	}
	if c.KeepLineBreaks {
		settings = append(settings, "keep_line_breaks")
	}
	for _, variable := range c.Env {
		settings = append(settings, "env."+variable)
	}
	return settings
}
