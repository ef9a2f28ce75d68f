package job

import "github.com/mrt/mrt/runtime/manifest"

func manifestOf(m *manifest.Manifest) *Manifest {
	if m == nil {
		return nil
	}
	return &Manifest{
		Version: m.Version, ID: m.ID, Name: m.Name, State: State(m.State), Error: m.Error, Warnings: m.Warnings,
		Code: m.Code, Findings: m.Findings,
		Spec: m.Spec, Output: m.Output, Started: m.Started, Seconds: m.Seconds, Workers: m.Workers, Memory: m.Memory,
		InputBytes: m.InputBytes, PeakScratch: m.PeakScratch, Counters: m.Counters, Steps: m.Steps, Pipeline: m.Pipeline, RedoFrom: m.RedoFrom, Kept: m.Kept,
		Phases: convertAll(m.Phases, phaseOf),
		Swaps:  convertAll(m.Swaps, func(s manifest.SwapRecord) SwapRecord { return SwapRecord(s) }),
		Parts:  convertAll(m.Parts, func(p manifest.Part) Part { return Part(p) }),
		Tasks:  convertAll(m.Tasks, taskOf),
	}
}

func manifestOrError(m *manifest.Manifest, err error) (*Manifest, error) { return manifestOf(m), err }

func phaseOf(p manifest.Phase) Phase {
	return Phase{
		Stage: p.Stage, Kind: p.Kind, Round: p.Round, Tasks: p.Tasks, Finished: p.Finished, Running: p.Running, Bytes: p.Bytes, BytesDone: p.BytesDone,
		ReadsFiles: p.ReadsFiles, Inputs: p.Inputs, Counters: p.Counters, HeaviestKeys: convertAll(p.HeaviestKeys, func(k manifest.Key) Key { return Key(k) }),
	}
}

func taskOf(t manifest.Task) Task {
	return Task{
		ID: t.ID, Stage: t.Stage, Kind: t.Kind, Round: t.Round, State: State(t.State), Attempts: t.Attempts, Reused: t.Reused,
		Binaries: t.Binaries, Bytes: t.Bytes, History: convertAll(t.History, attemptOf),
	}
}

func attemptOf(a manifest.Attempt) Attempt {
	return Attempt{Worker: a.Worker, Node: a.Node, Start: a.Start, End: a.End, Outcome: a.Outcome, Failure: (*Failure)(a.Failure)}
}

// convertAll keeps nil apart from empty, as JSON does.
func convertAll[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
