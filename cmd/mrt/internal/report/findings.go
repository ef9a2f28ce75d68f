package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/job"
)

// Below these, tuning would gain nothing that a person notices. docs/report.md lists the thresholds.
const (
	notableBytes   = 16_000_000
	notableRecords = 100_000
	notableSeconds = 5
)

const skewed = "Skew"

type finding struct{ Kind, Evidence, Remedy string }

func findingsOf(m *job.Manifest, phases []phase) (found []finding) {
	candidates := []*finding{skippedRecords(m), retries(m)}
	for _, p := range phases {
		// A straggler is not reported beside skew, which explains it, nor many spills beside extra merges, whose remedy is the same.
		candidates = append(candidates, cmp.Or(skew(p), straggler(m, p)), idleCombiner(p), cmp.Or(extraMerges(p), manySpills(p)))
	}
	for _, f := range append(candidates, slowUserCode(m)) {
		if f != nil {
			found = append(found, *f)
		}
	}
	return found
}

func skippedRecords(m *job.Manifest) *finding {
	skipped := m.Counters[wire.MapSkippedRecords]
	if skipped == 0 {
		return nil
	}
	return &finding{"Skipped records",
		fmt.Sprintf("The mapper failed on %s, which the result leaves out.", count(skipped, "record")),
		"Read _skipped.jsonl in the output, then mend the records or handle them in the mapper."}
}

func retries(m *job.Manifest) *finding {
	failed, lost := 0, 0.0
	for _, t := range m.Tasks {
		for _, a := range t.History {
			// What failed before a swap was mended by it.
			mended := len(m.Swaps) > 0 && a.Start < m.Swaps[len(m.Swaps)-1].Seconds
			if a.Outcome == "failed" && t.State == job.Succeeded && !mended {
				failed, lost = failed+1, lost+a.End-a.Start
			}
		}
	}
	if failed == 0 {
		return nil
	}
	return &finding{"Retries",
		fmt.Sprintf("%s failed before a later one succeeded, at a cost of %s of worker time.", count(failed, "attempt"), duration(lost)),
		"See the cause under Failures. A fault that comes and goes often lies in memory, a timeout or something outside the job."}
}

func skew(p phase) *finding {
	if p.Kind != "reduce" || p.Tasks < 2 || p.Finished < p.Tasks {
		return nil
	}
	s := sizesOf(p.tasks)
	others := (s.Total - s.Largest.Bytes) / int64(p.Tasks-1)
	if s.Largest.Bytes < max(notableBytes, 3*others) {
		return nil
	}
	f := &finding{skewed,
		fmt.Sprintf("In the %s, %s had %s, and the other tasks %s on average.", p.name, s.Largest.ID, size(s.Largest.Bytes), size(others)),
		"Try another reduce.tasks, or a partitioner that spreads the keys evenly."}
	heaviest := slices.IndexFunc(p.HeaviestKeys, func(k job.Key) bool { return k.Task == s.Largest.ID })
	if heaviest >= 0 && p.HeaviestKeys[heaviest].Bytes > s.Largest.Bytes/4 {
		key := p.HeaviestKeys[heaviest]
		f.Evidence += fmt.Sprintf(" The key %s alone brought %s.", key.Key, size(key.Bytes))
		f.Remedy = "Add a combiner if the reduction is associative, or spread that key over several and add them up in a second stage. More reduce tasks will not split one key."
	}
	if p.typed {
		f.Remedy = "flow.Aggregate shrinks a key's rows before the shuffle. For other steps, choose a finer key: more reduce tasks will not split one."
	}
	return f
}

func straggler(m *job.Manifest, p phase) *finding {
	var slowest job.Task
	var times []float64
	var longest float64
	for _, t := range p.tasks {
		if len(t.History) == 0 || t.Reused {
			continue
		}
		last := t.History[len(t.History)-1]
		took := last.End - last.Start
		times = append(times, took)
		if took > longest {
			slowest, longest = t, took
		}
	}
	if m.Workers < 2 || longest < max(notableSeconds, m.Seconds/4) {
		return nil
	}
	const largeSplit = 128 << 20 // twice the default
	if p.Kind == "map" && slowest.Bytes > largeSplit && slowest.Bytes > 2*(p.Bytes-slowest.Bytes) {
		return &finding{"Input that was not split",
			fmt.Sprintf("In the %s, %s had %s of the %s to itself, and ran for %s.", p.name, slowest.ID, size(slowest.Bytes), size(p.Bytes), duration(longest)),
			"A gzip file goes to one task: decompress it, or cut it into several files. For plain files, lower input.block_size."}
	}
	slices.Sort(times)
	median := times[(len(times)-1)/2]
	if len(times) < 3 || longest < 3*median {
		return nil
	}
	return &finding{"A straggler",
		fmt.Sprintf("In the %s, %s ran for %s, and the median task for %s.", p.name, slowest.ID, duration(longest), duration(median)),
		"Look for costly records or a busy machine with mrt logs --task " + slowest.ID + ". Smaller tasks share the work out better."}
}

func idleCombiner(p phase) *finding {
	emitted := p.Counters[wire.MapOutputRecords]
	saved := share(combinedAway(p), emitted)
	if p.typed || emitted < notableRecords || p.Counters[wire.CombineInputRecords] == 0 || saved >= 10 {
		return nil
	}
	return &finding{"The combiner saves little",
		fmt.Sprintf("In the %s, it removed %.1f%% of %s.", p.name, max(saved, 0), count(emitted, "record")),
		"Keys seldom repeat within a task, so if the reducer gives the same result without it, take [combine] out of the spec."}
}

func extraMerges(p phase) *finding {
	merges := p.Counters[wire.ExtraMerges]
	if merges == 0 || p.Counters[wire.MapOutputBytes]+p.Counters[wire.ReduceInputBytes] < notableBytes {
		return nil
	}
	remedy := "Raise shuffle.merge_factor, or runtime.memory and the limit on open files, which set its default."
	if p.Kind == "map" {
		remedy += " A larger shuffle.sort_buffer makes fewer runs."
	}
	return &finding{"Extra merge passes",
		fmt.Sprintf("The %s had too many runs to merge at once, and rewrote data in %s.", p.name, count(merges, "extra merge")), remedy}
}

func manySpills(p phase) *finding {
	spills := p.Counters[wire.Spills]
	if spills <= 4*int64(p.Finished) || p.Counters[wire.MapOutputBytes] < notableBytes {
		return nil
	}
	return &finding{"Many spills",
		fmt.Sprintf("The %s made %s in %s, and had to merge them again.", p.name, count(spills, "spill"), count(p.Finished, "task")),
		"Raise runtime.memory or shuffle.sort_buffer, or lower input.block_size, so that a task's output fits its buffer."}
}

func slowUserCode(m *job.Manifest) *finding {
	spent := m.Steps[userCode]
	part := share(spent, timeMeasured(m))
	if spent < notableSeconds || part < 70 {
		return nil
	}
	return &finding{"User code dominates",
		fmt.Sprintf("The job's own code took %s of processor time, %.0f%% of all that was measured.", duration(spent), part),
		"Run mrt submit --profile DIR, and open the plugin's profiles with go tool pprof."}
}
