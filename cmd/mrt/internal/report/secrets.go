package report

import (
	"encoding/json"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// hideSecrets returns a copy of a manifest in which the secrets are masked, since errors, stacks, records and keys may quote them.
func hideSecrets(secrets []string, m *job.Manifest) (*job.Manifest, error) {
	if len(secrets) == 0 {
		return m, nil
	}
	own, hide := new(job.Manifest), spec.Hider(secrets)
	if err := json.Unmarshal(m.JSON(), own); err != nil {
		return nil, err
	}
	own.Error = hide(own.Error)
	for i := range own.Warnings {
		own.Warnings[i] = hide(own.Warnings[i])
	}
	for i := range own.Findings {
		own.Findings[i].Evidence = hide(own.Findings[i].Evidence)
	}
	for _, phase := range own.Phases {
		for i := range phase.HeaviestKeys {
			phase.HeaviestKeys[i].Key = hide(phase.HeaviestKeys[i].Key)
		}
	}
	for _, t := range own.Tasks {
		for _, a := range t.History {
			if f := a.Failure; f != nil {
				f.Message, f.Stack, f.Record, f.Key, f.Value = hide(f.Message), hide(f.Stack), hide(f.Record), hide(f.Key), hide(f.Value)
			}
		}
	}
	return own, nil
}
