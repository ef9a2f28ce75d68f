package spec

import "fmt"

// The rules between keys work on the tree, since they depend on which layer gave a value.
// Each takes the table that holds a stage's tables, once decode has accepted it.

var roleNames = []string{"map", "combine", "reduce"}

// given returns the node at path unless it is missing or cleared.
func (n *node) given(path ...string) *node {
	if n = n.get(path...); n == nil || n.isEmptyText() {
		return nil
	}
	return n
}

func (n *node) outranks(other *node) bool { return n.layer.rank > other.layer.rank }

// settleRoles runs after each layer, and removes what that layer replaced.
func settleRoles(stage *node) error {
	for _, name := range roleNames {
		if role := stage.get(name); role != nil {
			if err := settleRole(role); err != nil {
				return err
			}
		}
	}
	return nil
}

func settleRole(role *node) error {
	plugin, builtin := role.given("plugin"), role.given("builtin")
	var removedPlugin *node
	switch {
	case plugin == nil:
		removedPlugin = role.get("plugin")
	case builtin == nil:
	case plugin.outranks(builtin):
		delete(role.fields, "builtin")
	case builtin.outranks(plugin):
		delete(role.fields, "plugin")
		removedPlugin = builtin
	default:
		return builtin.errorf("%s is set too (%s); keep one of them", plugin.key, plugin.place())
	}
	if entry := role.get("entry"); entry != nil && removedPlugin != nil && removedPlugin.outranks(entry) {
		delete(role.fields, "entry")
	}
	return nil
}

func checkRequired(tree *node, path string) error {
	switch {
	case tree.get("input", "paths") == nil:
		return fmt.Errorf(`%s: input.paths: is required; add paths = ["FILE"] under [input]`, path)
	case tree.get("output", "path") == nil:
		return fmt.Errorf(`%s: output.path: is required; add path = "DIRECTORY" under [output]`, path)
	}
	return nil
}

// settleStage applies the rules that a later layer could still have satisfied.
func settleStage(stage *node) error {
	hasPlugin := false
	for _, name := range roleNames {
		plugin := stage.given(name, "plugin")
		if entry := stage.given(name, "entry"); entry != nil && plugin == nil {
			return entry.errorf("names a job in a plugin, but there is none; set %s.plugin, or remove entry", name)
		}
		hasPlugin = hasPlugin || plugin != nil
	}
	if partitioner := pluginPartitioner(stage); partitioner != nil && !hasPlugin {
		return partitioner.errorf(`is "plugin", but no role has a plugin; set map.plugin, or use "hash" or "range"`)
	}
	if tasks := stage.get("reduce", "tasks"); tasks != nil && tasks.scalar == int64(0) {
		return settleMapOnly(stage, tasks)
	}
	return nil
}

func pluginPartitioner(stage *node) *node {
	if n := stage.get("shuffle", "partitioner"); n != nil && n.scalar == string(ByPlugin) {
		return n
	}
	return nil
}

// settleMapOnly drops the roles that tasks = 0 overrides, and refuses those that it contradicts.
func settleMapOnly(stage, tasks *node) error {
	for _, name := range []string{"reduce", "combine"} {
		for _, part := range []string{"plugin", "builtin", "entry"} {
			n := stage.given(name, part)
			if n == nil {
				continue
			}
			if !tasks.outranks(n) {
				return n.errorf("would never run, because %s = 0 (%s) makes the job map only; remove one of them", tasks.key, tasks.place())
			}
			delete(stage.get(name).fields, part)
		}
	}
	if pluginPartitioner(stage) != nil && stage.given("map", "plugin") == nil {
		delete(stage.get("shuffle").fields, "partitioner") // its plugin has just been dropped
	}
	return nil
}
