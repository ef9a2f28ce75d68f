// Package code loads a job's code: it builds, snapshots and probes plugins, snapshots the files that commands name, and watches for changes.
package code

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A site identifies where in a spec some code runs: a role of a stage, or the mapper of one input.
type site struct {
	stage, input int // input is 0 unless the role is map
	role         wire.Role
}

// siteOf returns the site of a step's command. Its role is the name of the command's table in the spec.
func siteOf(c spec.StepCommand) site { return site{role: wire.Role(commandsTable + c.Name)} }

const commandsTable = "commands."

func (u Use) isStepCommand() bool { return strings.HasPrefix(string(u.role), commandsTable) }

// A Use is the code that the spec names for a site.
type Use struct {
	site
	spec.Role
	sideFiles     []spec.SideFile // the side files of its stage
	swappedScript string          // if set, it replaces the command's first script
}

// Uses lists the code that a spec needs. For a pipeline, that is the plugin and then the commands of its steps.
// Otherwise it is every role of every stage, including the roles that the spec leaves out.
func Uses(s *spec.Spec) (all []Use) {
	if s.Pipeline.Plugin != "" {
		all = []Use{{site: site{role: Pipeline}, Role: spec.Role{Plugin: s.Pipeline.Plugin}}}
		for _, c := range s.Commands {
			all = append(all, Use{site: siteOf(c), Role: c.Role, sideFiles: s.Stages[0].SideFiles})
		}
		return all
	}
	for i, stage := range s.Stages {
		for j, in := range stage.Inputs {
			all = append(all, Use{site: site{i, j, wire.Map}, Role: in.Map, sideFiles: stage.SideFiles})
		}
		all = append(all, Use{site: site{i, 0, wire.Combine}, Role: stage.Combine, sideFiles: stage.SideFiles}, Use{site: site{i, 0, wire.Reduce}, Role: stage.Reduce, sideFiles: stage.SideFiles})
	}
	return all
}

// A Set is all of a job's code. Each swap makes a new generation of it.
type Set struct {
	Graph wire.Pipeline // as this code describes it

	roles    map[site]desc.Role
	served   map[string]wire.PluginDescription // by the binary's hash
	stages   map[string]int                    // the index of each stage, by name
	side     []desc.Bundle                     // for each stage
	pipeline *typedPlugin                      // nil unless the job is a pipeline
	commands []spec.StepCommand
}

// With returns the set with some roles replaced. Unless all work is to be redone, the partitioners
// stay as they are, and so must a pipeline's types.
func (c Set) With(loaded Set, s *spec.Spec, redo bool) (Set, error) {
	if loaded.pipeline != nil {
		if err := loaded.pipeline.fits(c.pipeline, redo); err != nil {
			return c, err
		}
		c.pipeline, c.Graph = loaded.pipeline, loaded.pipeline.Pipeline
	}
	c.side, c.roles, c.served = loaded.side, maps.Clone(c.roles), maps.Clone(c.served)
	maps.Copy(c.roles, loaded.roles)
	maps.Copy(c.served, loaded.served)
	if redo {
		return c, c.choosePartitioners(s)
	}
	return c, nil
}

// Binaries returns the hash of a binary for each role that the set has.
func (c Set) Binaries() map[string]string {
	hashes := map[string]string{}
	for site, role := range c.roles {
		hashes[string(site.role)] = role.Binary.SHA256
	}
	return hashes
}

// Stage returns one stage's code.
func (c Set) Stage(stage *spec.Stage) desc.Code {
	var code desc.Code
	index := 0 // all stages of a pipeline come from the spec's only stage
	if c.pipeline != nil {
		code = c.pipeline.codeOf(stage)
		for _, s := range c.commands {
			size := wire.CommandSize{BatchRows: s.BatchRows, Processes: s.Processes}
			code.Commands = append(code.Commands, desc.StepCommand{Name: s.Name, Role: c.roles[siteOf(s)], Side: c.side[0].Key, CommandSize: size, Memory: s.Memory, Timeout: s.Timeout})
		}
	} else {
		index = c.stages[stage.Name]
		code.Combine, code.Reduce = c.roles[site{index, 0, wire.Combine}], c.roles[site{index, 0, wire.Reduce}]
		code.Partition = c.roles[site{index, 0, wire.Partition}]
		for i := range stage.Inputs {
			code.Maps = append(code.Maps, c.roles[site{index, i, wire.Map}])
		}
	}
	code.Pipeline, code.Params = c.Graph, stage.Params
	if c.side != nil {
		code.Side = c.side[index]
	}
	return code
}

// choosePartitioners gives each stage with shuffle.partitioner = "plugin" the Partitioner of the first of its plugins
// that has one.
func (c Set) choosePartitioners(s *spec.Spec) error {
	for i, stage := range s.Stages {
		if stage.Shuffle.Partitioner != spec.ByPlugin || stage.ReduceTasks == 0 {
			continue
		}
		all := Uses(s)
		chosen := slices.IndexFunc(all, func(u Use) bool {
			served := c.served[c.roles[u.site].Binary.SHA256]
			job, err := served.Pick(u.role, u.Entry)
			return u.stage == i && err == nil && slices.Contains(served.Jobs[job].Roles, wire.Partition)
		})
		if chosen < 0 {
			return errors.New(`shuffle.partitioner is "plugin", but the job's plugins lack the partition role: set Partitioner in the sdk.Job, or choose "hash"`)
		}
		u := all[chosen]
		role := c.roles[u.site]
		served := c.served[role.Binary.SHA256]
		job, _ := served.Pick(u.role, u.Entry)
		c.roles[site{i, 0, wire.Partition}] = desc.Role{Binary: role.Binary, Entry: served.Jobs[job].Name}
	}
	return nil
}

// Replacing returns the uses that a swap changes, with the new plugins or scripts in them. A stage name or a tag, if
// given, limits the swap to that stage or input.
func Replacing(s *spec.Spec, plugins map[wire.Role]string, stageName, tag string) (wanted []Use, err error) {
	narrowed := plugins[wire.Map]+plugins[wire.Combine]+plugins[wire.Reduce]+stageName+tag != ""
	switch typed := s.Pipeline.Plugin != ""; {
	case typed && narrowed:
		return nil, errors.New("the job is a pipeline, whose steps are all swapped together: give only --pipeline")
	case !typed && plugins[Pipeline] != "":
		return nil, errors.New("the job has no pipeline.plugin to swap: give --map, --combine or --reduce")
	}
	for role, plugin := range plugins {
		if plugin == "" {
			continue
		}
		sites := slices.DeleteFunc(Uses(s), func(u Use) bool {
			stage := s.Stages[u.stage]
			return u.role != role || !u.External() || stageName != "" && stageName != stage.Name ||
				tag != "" && role == wire.Map && tag != stage.Inputs[u.input].Tag
		})
		if len(sites) == 0 {
			return nil, fmt.Errorf("the job has no such %s.plugin or %[1]s.command to swap; change the spec, and submit it again", role)
		}
		for _, u := range sites {
			if u.Plugin != sites[0].Plugin || !slices.Equal(u.Command, sites[0].Command) {
				return nil, fmt.Errorf("the job has different code in several %s roles: choose one with --stage or --tag", role)
			}
			if u.Plugin == "" && len(u.Sources()) > 0 && !isPlugin(plugin) {
				u.swappedScript = plugin
			} else {
				u.Plugin, u.Command = plugin, nil
			}
			wanted = append(wanted, u)
		}
	}
	return wanted, nil
}
