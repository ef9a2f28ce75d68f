package job

import (
	"encoding/json"
	"time"

	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A Code is the kind of a bad ending. Package manifest lists them.
type Code = manifest.Code

// CodeOf returns the kind of an error of this package.
func CodeOf(err error) Code { return manifest.CodeOf(err) }

// Refusal describes a submission that never became a job. Its spec may be nil.
func Refusal(s *spec.Spec, why error) *Manifest {
	m := &Manifest{
		Version: manifest.Version, State: Refused, Code: CodeOf(why), Error: why.Error(), Started: time.Now(),
		Counters: map[string]int64{}, Steps: map[string]float64{}, Phases: []Phase{}, Tasks: []Task{},
	}
	if s != nil {
		m.Name, m.Spec, m.Output = s.Name, s.Path, s.Output.Path
	}
	return m
}

const refusalFile = "refusal.json"

// NoteRefusal leaves word with the spec's latest job, unless that is running, so that its status is not taken for this
// submission's. [Submit] calls it. Call it yourself if the spec that you meant to submit could not be loaded.
func NoteRefusal(s *spec.Spec, why error) {
	if h, err := Open(s, ""); err == nil && !h.job.Running() {
		_ = h.job.FS.RemoveAll(h.job.Path(refusalFile))
		_ = h.job.FS.WriteFile(h.job.Path(refusalFile), Refusal(s, why).JSON()) // the caller has the refusal itself to report
	}
}

// RefusedSince returns the last submission of the spec that was refused while this was its latest job, or nil.
func (h *Handle) RefusedSince() (m *Manifest) {
	if text, err := h.job.FS.ReadFile(h.job.Path(refusalFile)); err != nil || json.Unmarshal(text, &m) != nil {
		return nil
	}
	return m
}
