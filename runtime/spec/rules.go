package spec

import (
	"slices"
)

// The rules between keys work on the tree, since they depend on which layer gave a value.
// Each takes a table that decode has accepted.

// codeKeys are the ways to give a role its code, of which only one may take effect.
var codeKeys = []string{"plugin", "builtin", "command"}

var roleNames = []string{"map", "combine", "reduce"}

// given returns the node at path unless it is missing or cleared.
func (n *tomlNode) given(path ...string) *tomlNode {
	n = n.get(path...)
	if n == nil || n.isEmptyText() {
		return nil
	}
	return n
}

func (n *tomlNode) outranks(other *tomlNode) bool { return n.layer.rank > other.layer.rank }

// settleRoles runs after each layer is merged. It removes the code that the layer has replaced, with the keys that
// belong to that code.
func settleRoles(stage *tomlNode) error {
	for _, name := range roleNames {
		if role := stage.get(name); role != nil {
			if err := settleRole(role); err != nil {
				return err
			}
		}
	}
	return nil
}

func settleRole(role *tomlNode) error {
	var latest *tomlNode
	for _, name := range codeKeys {
		switch n := role.given(name); {
		case n == nil:
		case latest == nil || n.outranks(latest):
			latest = n
		case !latest.outranks(n):
			return n.errorf("%s is set too (%s); keep one of them", latest.key, latest.place())
		}
	}
	for _, name := range codeKeys {
		n := role.get(name)
		if n == nil || n == latest {
			continue
		}
		remover := n // an empty value clears the key, and so removes its dependent keys itself
		if !n.isEmptyText() {
			remover = latest
			delete(role.fields, name)
		}
		for _, dependent := range dependentKeys(name) {
			role.dropIfOlder(dependent, remover)
		}
	}
	if command := role.given("command"); command != nil {
		role.dropIfOlder("dir", command)
	}
	return nil
}

func dependentKeys(codeKey string) []string {
	switch codeKey {
	case "plugin":
		return []string{"entry"}
	case "command":
		return append(namesOf(commandKeys(new(Role))), "input_key")
	}
	return nil
}

func (n *tomlNode) dropIfOlder(name string, than *tomlNode) {
	if old := n.get(name); old != nil && than.outranks(old) {
		delete(n.fields, name)
	}
}

// forbid refuses the named keys of a table, because the value cause makes them meaningless. It silently drops a key
// that comes from the site file, or from an earlier layer than cause. Cause may be nil.
func forbid(table, cause *tomlNode, why string, names ...string) error {
	for _, name := range names {
		if cause != nil {
			table.dropIfOlder(name, cause)
		}
		if n := table.get(name); n != nil && n.layer.rank != siteRank {
			return n.errorf("%s; remove it", why)
		}
		delete(table.fields, name)
	}
	return nil
}

// finishRole, like the other finish functions, runs once all layers are merged. They apply the rules that a later layer
// could still have satisfied.
func finishRole(role *tomlNode) error {
	if role == nil {
		return nil
	}
	if entry := role.given("entry"); entry != nil && role.given("plugin") == nil {
		return entry.errorf("names a job in a plugin, but there is none; set %s.plugin, or remove entry", role.key)
	}
	command := role.given("command")
	if command == nil {
		return forbid(role, nil, "is for commands only, and "+role.key+".command is not set", dependentKeys("command")...)
	}
	if role.get("dir") == nil {
		role.imply("dir", command.layer.dir, command.valueOrigin)
	}
	return nil
}

// imply sets a value in the table n that another value implies. Errors about it cite cause, the origin of that other
// value.
func (n *tomlNode) imply(name, text string, cause valueOrigin) {
	cause.key = joinKey(n.key, name)
	n.fields[name] = &tomlNode{valueOrigin: cause, scalar: text, bare: &text}
}

func finishInput(input *tomlNode) error {
	if stage := input.given("stage"); stage != nil {
		if input.get("tag") == nil {
			input.imply("tag", stage.word(), stage.valueOrigin)
		}
		return forbid(input, stage, "does not apply to an input that reads a stage", namesOf(fileKeys(new(Input)))...)
	}
	return finishFormat(input)
}

// finishStage checks the stage's own tables, and the inputs with their mappers.
func finishStage(stage *tomlNode, inputs []*tomlNode) error {
	for _, name := range roleNames {
		if err := finishRole(stage.get(name)); err != nil {
			return err
		}
	}
	mapsWithPlugin := slices.ContainsFunc(inputs, func(in *tomlNode) bool {
		return in.given("map", "plugin") != nil || in.get("map") == nil && stage.given("map", "plugin") != nil
	})
	partitioner := stage.get("shuffle", "partitioner")
	lacksPlugin := partitioner.word() == string(ByPlugin) && !mapsWithPlugin
	if lacksPlugin && stage.given("combine", "plugin") == nil && stage.given("reduce", "plugin") == nil {
		return partitioner.errorf(`is "plugin", but no role has a plugin; set map.plugin, or use "hash" or "range"`)
	}
	if by := stage.given("shuffle", "partition_by"); by != nil && partitioner != nil && partitioner.word() != string(ByHash) {
		return by.errorf(`needs the "hash" partitioner, but %s is %q (%s); remove one of them`, partitioner.key, partitioner.word(), partitioner.place())
	}
	tasks := stage.get("reduce", "tasks")
	if tasks == nil || tasks.scalar != int64(0) {
		return nil
	}
	if lacksPlugin {
		// The partitioner's plugin is about to be dropped with the reducer.
		delete(stage.get("shuffle").fields, "partitioner")
	}
	return finishMapOnly(stage, tasks)
}

// finishMapOnly drops the roles that tasks = 0 overrides, and refuses those that it contradicts.
func finishMapOnly(stage, tasks *tomlNode) error {
	for _, name := range []string{"reduce", "combine"} {
		for _, part := range namesOf(reducerKeys(new(Role))) {
			if n := stage.given(name, part); n != nil && !tasks.outranks(n) {
				return n.errorf("would never run, because %s = 0 (%s) makes the job map only; remove one of them", tasks.key, tasks.place())
			}
			stage.get(name).dropIfOlder(part, tasks)
		}
	}
	return nil
}
