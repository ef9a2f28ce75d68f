package manifest

import "github.com/mrt/mrt/internal/wire"

// An Amount is a number of records and their size.
type Amount struct {
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

// Add adds more to a.
func (a *Amount) Add(more Amount) { a.Records, a.Bytes = a.Records+more.Records, a.Bytes+more.Bytes }

// Read returns what a phase's finished tasks have read of the job's input, without what other stages made.
func (p *Phase) Read() Amount {
	if !p.ReadsFiles {
		return Amount{}
	}
	return Amount{p.Counters[wire.MapInputRecords] - p.FromStages.Records, p.Counters[wire.BytesRead] - p.FromStages.Bytes}
}

// Read returns what the finished tasks have read of all inputs.
func (m *Manifest) Read() (read Amount) {
	for i, p := range m.Phases {
		p.ReadsFiles = p.ReadsFiles || i == 0 && p.Kind == "map" // the first release did not store ReadsFiles
		read.Add(p.Read())
	}
	return read
}

// Written returns the records and the bytes of all outputs. Until the job has succeeded, it returns what the finished
// tasks have written for them.
func (m *Manifest) Written() (written Amount) {
	for _, p := range m.Parts {
		written.Add(Amount{p.Records, p.Bytes})
	}
	for i := 0; m.State != Succeeded && i < len(m.Phases); i++ {
		written.Add(m.Phases[i].Written)
	}
	return written
}
