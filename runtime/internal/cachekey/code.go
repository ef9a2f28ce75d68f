package cachekey

import (
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// Environment holds what the keys and conditions of all of a job's tasks have in common: the spec, the variables, the
// limits and the files that code opens.
type Environment struct {
	spec       *spec.Spec
	env        []string
	variables  map[string]desc.Key
	workingDir string
	limits     map[string]string
	files      openedFiles
}

// EnvironmentOf returns the environment of a spec's job. Environ holds the variables of mrt's own process.
func EnvironmentOf(s *spec.Spec, environ []string) *Environment {
	if s.Runtime.Executor == spec.OnKubernetes {
		environ = podEnviron(s.Kubernetes)
	}
	return &Environment{
		spec: s, env: desc.Environment(s.Env), variables: Variables(environ, s.Env),
		workingDir: store.ResolveLinks(filepath.Dir(s.Path)), limits: Limits(s.Runtime),
	}
}

// Code returns a task's code key.
func (s *Environment) Code(t plan.Task, code desc.Code) desc.Key {
	h := desc.NewHasher()
	for name, role := range t.Roles(code) {
		addRole(h.Add(string(name)), role)
		if role.Numbered {
			h.Int(int64(t.Number), int64(len(t.Stage.Maps))).Add(s.spec.Name)
		}
	}
	for _, command := range code.CommandsOf(t.Segment()) {
		h.Keys(command.Version())
	}
	// The first reader of Parquet misread some integers, so what it made counts as the work of other code.
	if slices.ContainsFunc(t.Reads(), func(r desc.Read) bool { return t.Stage.Inputs[r.Input].Format == spec.Parquet }) {
		h.Add("parquet reader 2")
	}
	return h.Keys(code.Side.Key).Add(code.Params).Add(s.env...).Key()
}

func addRole(h *desc.Hasher, r desc.Role) *desc.Hasher {
	if c := r.Command; c != nil {
		h.Int(int64(c.KeyFields), int64(len(c.Args))).Add(c.Args...).Add(c.Separator, c.InputSeparator).Keys(r.Scripts).Add(c.Settings()...)
	}
	return h.Add(r.Binary.SHA256, r.Entry, string(r.Builtin))
}

// Conditions returns what a task's result depends on beside its keys.
func (s *Environment) Conditions(t plan.Task, code desc.Code) *desc.Conditions {
	now, runsCode := &desc.Conditions{Limits: s.limits, Revision: desc.CurrentRevision}, false
	for split := range t.Splits {
		if split.File.Stdin == nil {
			now.Inodes = append(now.Inodes, split.File.Inode)
		} else {
			// Standard input is copied to a new file in each run, so its inode means nothing.
			now.Inodes = append(now.Inodes, 0)
		}
	}
	for _, read := range t.Reads() {
		in := t.Stage.Inputs[read.Input]
		now.Exclude = desc.NewHasher().Keys(now.Exclude).Add(in.Dir).Add(in.Exclude...).Key()
		runsCode = runsCode || in.Decoder != nil
		if _, wholeFiles := read.Windows(); len(wholeFiles) > 0 {
			now.SampleFallback = addSplits(desc.NewHasher().Keys(now.SampleFallback), wholeFiles).Key()
		}
	}
	add := func(role desc.Role) {
		if !role.External() {
			return
		}
		runsCode = true
		if role.Command == nil { // a command runs in a folder of its own
			now.WorkingDir = s.workingDir
		} else if s.files.traced || s.files.all().Numbered {
			now.Numbering = desc.NewHasher().Int(int64(t.Number), int64(len(t.Stage.Maps))).Add(s.spec.Name).Key()
		}
	}
	for _, role := range t.Roles(code) {
		add(role)
	}
	if t.Kind == desc.Map {
		add(code.Partition)
	}
	if runsCode {
		now.Variables = s.variables
	}
	if runsCode && !s.files.traced {
		now.Files = s.files.all().Files
	}
	return now
}

// Differs reports whether running code on a task could give another result than the one that was made under the code
// key key and the conditions then.
func (s *Environment) Differs(key desc.Key, then *desc.Conditions, t plan.Task, code desc.Code, checker *opened.Checker) bool {
	return key != s.Code(t, code) || then != nil && CodeChange(then, s.Conditions(t, code), checker, s.spec.IgnoreEnv) != ""
}

// JobCode returns a key of all of a job's code, with its params, its variables and its side files.
func (s *Environment) JobCode(stages []desc.Code) desc.Key {
	h := desc.NewHasher().Add(s.env...)
	for _, code := range stages {
		for _, role := range append([]desc.Role{code.Typed, code.Combine, code.Reduce}, code.Maps...) {
			addRole(h, role)
		}
		for _, command := range code.Commands {
			h.Keys(command.Version())
		}
		h.Keys(code.Side.Key).Add(code.Params)
	}
	return h.Key()
}
