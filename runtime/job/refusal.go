package job

import (
	"encoding/json"
	"time"

	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A Code says why a submission was refused or a job did not succeed. Package manifest lists the codes.
type Code = manifest.Code

// CodeOf returns the code of an error that this package has returned. It is [manifest.OtherError] if the error has
// none.
func CodeOf(err error) Code { return manifest.CodeOf(err) }

// Refusal returns a manifest, in the state [Refused], for a submission that failed with the error why. The spec may be
// nil.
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

// NoteRefusal records a refused submission beside the spec's latest job, so that this job's status is not mistaken for
// that of the submission: see [Handle.RefusedSince]. It does nothing if that job is running. [Submit] calls it. Call it
// yourself if the spec that you meant to submit could not be loaded.
func NoteRefusal(s *spec.Spec, why error) {
	if h, err := Open(s, ""); err == nil && !h.job.Running() {
		_ = h.job.FS.RemoveAll(h.job.Path(refusalFile))
		_ = h.job.FS.WriteFile(h.job.Path(refusalFile), Refusal(s, why).JSON()) // the caller still reports the refusal itself
	}
}

// RefusedSince returns the manifest of the last submission that was refused while this was the spec's latest job, or
// nil.
func (h *Handle) RefusedSince() (m *Manifest) {
	if text, err := h.job.FS.ReadFile(h.job.Path(refusalFile)); err != nil || json.Unmarshal(text, &m) != nil {
		return nil
	}
	return m
}
