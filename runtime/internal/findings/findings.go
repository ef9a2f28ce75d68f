// Package findings derives advice from a job's manifest: what would make the job faster or more reliable.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/manifest"
)

// Below these, tuning would gain nothing that a person notices.
const (
	notableBytes   = 16_000_000
	notableRecords = 100_000
	notableSeconds = 5
)

// Of returns a job's findings.
func Of(m *manifest.Manifest) (found []manifest.Finding) {
	candidates := []*manifest.Finding{mixedCode(m), skippedRecords(m), retries(m)}
	var before phase
	for _, p := range phasesOf(m) {
		// Skew explains a straggler, and extra merges have the same remedy as many spills, so only the first of each
		// pair is reported.
		candidates = append(candidates, cmp.Or(skew(m, p, before), straggler(m, p)), idleCombiner(p), cmp.Or(extraMerges(p), manySpills(p)))
		before = p
	}
	for _, f := range append(candidates, whereTimeWent(m)) {
		if f != nil {
			found = append(found, *f)
		}
	}
	return found
}

func finding(kind, title, evidence, remedy string) *manifest.Finding {
	return &manifest.Finding{Kind: kind, Title: title, Evidence: evidence, Remedy: remedy}
}

// A phase is a phase of the manifest with its tasks. For a phase in a loop, they are the tasks of the first round.
type phase struct {
	manifest.Phase
	name  string // includes the stage, if the job has several
	tasks []manifest.Task
	typed bool // its job is a pipeline, which chooses its own combiners and partitioners
}

func phasesOf(m *manifest.Manifest) []phase {
	phases, numbers := make([]phase, len(m.Phases)), map[[2]string]int{}
	for i, p := range m.Phases {
		phases[i], numbers[[2]string{p.Stage, p.Kind}] = phase{Phase: p, name: p.Kind + " phase", typed: m.Pipeline != nil}, i
		if m.Phases[0].Stage != m.Phases[len(m.Phases)-1].Stage {
			phases[i].name += " of stage " + p.Stage
		}
	}
	for _, t := range m.Tasks {
		if i, ok := numbers[[2]string{t.Stage, t.Kind}]; ok && t.Round <= 1 {
			phases[i].tasks = append(phases[i].tasks, t)
		}
	}
	return phases
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

func duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}

func mixedCode(m *manifest.Manifest) *manifest.Finding {
	if m.EarlierCodeTasks == 0 {
		return nil
	}
	total := 0
	for _, p := range m.Phases {
		total += p.Tasks
	}
	evidence := fmt.Sprintf("The output was made by more than one version of the code: %d of its %s ran with earlier code, params, variables or files.", m.EarlierCodeTasks, count(total, "task"))
	if m.EarlierCodeTasks == total {
		evidence = "The output was not made by this version of the code: all its tasks ran with earlier code, params, variables or files."
	}
	return finding("mixed_code", "More than one version of the code", evidence, "If the change matters to those tasks, submit the job again, with neither --keep-finished nor --redo-from.")
}

func skippedRecords(m *manifest.Manifest) *manifest.Finding {
	skipped := m.Counters[wire.MapSkippedRecords]
	if skipped == 0 {
		return nil
	}
	code := "mapper"
	if m.Pipeline != nil {
		code = "pipeline"
	}
	return finding("skipped_records", "Skipped records",
		fmt.Sprintf("The %s failed on %s, which the result leaves out.", code, count(skipped, "record")),
		"Read _skipped.jsonl in the output, then mend the records or handle them in the "+code+".")
}

func retries(m *manifest.Manifest) *manifest.Finding {
	failed, lost := 0, 0.0
	for _, t := range m.Tasks {
		for _, a := range t.History {
			// An attempt that failed before the last swap was presumably mended by that swap.
			mended := len(m.Swaps) > 0 && a.Start < m.Swaps[len(m.Swaps)-1].Seconds
			if a.Outcome == "failed" && t.State == manifest.Succeeded && !mended {
				failed, lost = failed+1, lost+a.End-a.Start
			}
		}
	}
	if failed == 0 {
		return nil
	}
	return finding("retries", "Retries",
		fmt.Sprintf("%s failed before a later one succeeded, at a cost of %s of worker time.", count(failed, "attempt"), duration(lost)),
		"See the cause under Failures. A fault that comes and goes often lies in memory, a timeout or something outside the job.")
}

func straggler(m *manifest.Manifest, p phase) *manifest.Finding {
	var slowest manifest.Task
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
		return finding("unsplit_input", "Input that was not split",
			fmt.Sprintf("In the %s, %s had %s of the %s to itself, and ran for %s.", p.name, slowest.ID, size(slowest.Bytes), size(p.Bytes), duration(longest)),
			"One task decodes all of a compressed file: cut it into several files. For plain files, lower input.block_size.")
	}
	slices.Sort(times)
	median := times[(len(times)-1)/2]
	if len(times) < 3 || longest < 3*median {
		return nil
	}
	return finding("straggler", "A straggler",
		fmt.Sprintf("In the %s, %s ran for %s, and the median task for %s.", p.name, slowest.ID, duration(longest), duration(median)),
		"Look for costly records or a busy machine with mrt logs --task "+slowest.ID+". Smaller tasks share the work out better.")
}

func idleCombiner(p phase) *manifest.Finding {
	emitted := p.Counters[wire.MapOutputRecords]
	saved := 100 * float64(p.Counters[wire.CombineInputRecords]-p.Counters[wire.CombineOutputRecords]) / float64(max(emitted, 1))
	if p.typed || emitted < notableRecords || p.Counters[wire.CombineInputRecords] == 0 || saved >= 10 {
		return nil
	}
	return finding("idle_combiner", "The combiner saves little",
		fmt.Sprintf("In the %s, it removed %.1f%% of %s.", p.name, max(saved, 0), count(emitted, "record")),
		"Keys seldom repeat within a task, so if the reducer gives the same result without it, take [combine] out of the spec.")
}

func extraMerges(p phase) *manifest.Finding {
	merges := p.Counters[wire.ExtraMerges]
	if merges == 0 || p.Counters[wire.MapOutputBytes]+p.Counters[wire.ReduceInputBytes] < notableBytes {
		return nil
	}
	remedy := "Raise shuffle.merge_factor, or runtime.memory and the limit on open files, which set its default."
	if p.Kind == "map" {
		remedy += " A larger shuffle.sort_buffer makes fewer runs."
	}
	return finding("extra_merges", "Extra merge passes",
		fmt.Sprintf("The %s had too many runs to merge at once, and rewrote data in %s.", p.name, count(merges, "extra merge")), remedy)
}

func manySpills(p phase) *manifest.Finding {
	spills := p.Counters[wire.Spills]
	if spills <= 4*int64(p.Finished) || p.Counters[wire.MapOutputBytes] < notableBytes {
		return nil
	}
	return finding("many_spills", "Many spills",
		fmt.Sprintf("The %s made %s in %s, and had to merge them again.", p.name, count(spills, "spill"), count(p.Finished, "task")),
		"Raise runtime.memory or shuffle.sort_buffer, or lower input.block_size, so that a task's output fits its buffer.")
}
