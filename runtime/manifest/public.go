package manifest

import "slices"

// Public returns a copy of the manifest that is safe to store in the output. It leaves out everything that could quote
// the data or the code: keys, failures, warnings, findings, and the names of folders outside the range.
func (m *Manifest) Public() *Manifest {
	public := *m
	public.Warnings, public.Findings, public.Phases, public.Tasks = nil, nil, slices.Clone(m.Phases), slices.Clone(m.Tasks)
	for i := range public.Phases {
		public.Phases[i].HeaviestKeys = nil
	}
	public.OutOfRange = slices.Clone(m.OutOfRange)
	for i := range public.OutOfRange {
		public.OutOfRange[i].First, public.OutOfRange[i].Last = "", ""
	}
	for i := range public.Tasks {
		t := &public.Tasks[i]
		if !slices.ContainsFunc(t.History, func(a Attempt) bool { return a.Failure != nil }) {
			continue
		}
		t.History = slices.Clone(t.History)
		for j := range t.History {
			t.History[j].Failure = nil
		}
	}
	return &public
}
