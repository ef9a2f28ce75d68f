package spec

import "time"

// A StepCommand is a table [commands.NAME]: a program that a pipeline's steps pass their rows through. Of its Role,
// only Command, Dir and Env are set.
type StepCommand struct {
	Name string
	Role
	Processes int           // how many copies run on each machine
	Memory    int64         // what is set aside for each process, out of runtime.memory
	BatchRows int           // the most rows in one batch
	Timeout   time.Duration // for one batch; 0 for none
}

func stepCommandKeys(c *StepCommand) []key {
	const mostProcesses = 1024
	return []key{
		value("command", "", command(&c.Command)),
		value("dir", "", location(&c.Dir)),
		value("processes", "1", count(&c.Processes, 1, mostProcesses)),
		value("memory", "64MiB", size(&c.Memory, 1, 1<<50)),
		value("batch_rows", "64", count(&c.BatchRows, 1, maxCount)),
		value("timeout", "10m", duration(&c.Timeout)),
		{name: "env", readFree: environment(&c.Env)},
	}
}

// stepCommandsKey returns the key of [commands], which has a table for each name.
func stepCommandsKey(field *[]StepCommand) key {
	return key{name: "commands", entry: func(name string) []key {
		*field = append(*field, StepCommand{Name: name})
		return stepCommandKeys(&(*field)[len(*field)-1])
	}}
}

// finishStepCommands checks [commands], which may be nil, once all layers are merged.
func finishStepCommands(commands, pipeline *tomlNode) error {
	if commands == nil {
		return nil
	}
	for _, name := range commands.sortedNames() {
		entry := commands.get(name)
		command := entry.get("command")
		switch {
		case entry.layer.rank == siteRank && (command == nil || pipeline == nil):
			// The site file has settings for a command that this job does not use.
			delete(commands.fields, name)
		case pipeline == nil:
			return entry.errorf("is for a step of pipeline.plugin, and there is none; for a mapper or a reducer, set map.command or reduce.command")
		case command == nil:
			return entry.errorf(`has no command; add one, such as command = ["python3", "score.py"]`)
		case entry.get("dir") == nil:
			entry.imply("dir", command.layer.dir, command.valueOrigin)
		}
	}
	return nil
}
