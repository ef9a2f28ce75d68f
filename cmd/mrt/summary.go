package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), noun, "")
}

func took(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(10 * time.Millisecond)
}

// summary tells a person how a job went, or is going.
func summary(m *job.Manifest) string {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "  %-9s %s\n", label, fmt.Sprintf(format, args...))
	}
	link := map[job.State]string{job.Succeeded: "in", job.Running: "for"}[m.State]
	fmt.Fprintf(&b, "%s %s %s %v (job %s)\n", m.Title(), m.State, cmp.Or(link, "after"), took(m.Seconds), m.ID)
	if m.Pipeline != nil {
		for i, text := range stepLines(m.Pipeline) {
			line(map[bool]string{true: "steps"}[i == 0], "%s", text)
		}
		for _, join := range m.Pipeline.Joins {
			if m.Pipeline.Step(join.Step).PartOf == "" {
				line("join", "%s", describeJoin(join))
			}
		}
		for _, loop := range m.Pipeline.Loops {
			if whole := m.Pipeline.Step(loop.Step).PartOf; whole == "" || whole == loop.Step {
				line("loop", "%s: %s of at most %d", loop.Step, count(loop.Rounds, "round"), loop.Limit)
			}
		}
	}
	staged := len(m.Phases) > 0 && m.Phases[0].Stage != m.Phases[len(m.Phases)-1].Stage
	if m.State != job.Succeeded {
		for _, p := range m.Phases {
			if p.Round > 0 && p.Finished == p.Tasks {
				continue
			}
			in := ""
			if len(p.Steps) > 0 {
				in = ", in " + p.Label(m.Phases)
			} else if staged {
				in = ", in stage " + p.Stage
			}
			line(p.Kind, "%d of %s done, %d running; %s of %s%s", p.Finished, count(p.Tasks, "task"), p.Running, size(p.BytesDone), size(p.Bytes), in)
		}
	}
	c := m.Counters
	read := m.Read()
	line("read", "%s, %s", count(read.Records, "record"), size(read.Bytes))
	var shuffled int64
	for _, p := range m.Phases {
		if p.Kind == "map" && staged && m.Pipeline == nil {
			line("stage", "%s took %s, %s", p.Stage, count(p.Counters[wire.MapInputRecords], "record"), size(p.Counters[wire.BytesRead]))
		}
		if p.Counters[wire.Spills] > 0 { // any other phase only stores or writes what it maps
			shuffled += p.Counters[wire.MapOutputRecords]
		}
	}
	line("tasks", "%s", taskSummary(m))
	if skipped := c[wire.MapSkippedRecords]; skipped > 0 {
		line("skipped", "%s, listed in _skipped.jsonl%s", count(skipped, "record"), skippedByFile(m))
	}
	if c[wire.Spills] > 0 {
		var keys string
		if !slices.ContainsFunc(m.Phases, hasUncountedKeys) {
			keys = " into " + count(c[wire.ReduceInputGroups], "key")
		}
		line("shuffled", "%s%s; %s; temporary files peaked at %s, %.2f times the input",
			count(shuffled, "record"), keys, count(c[wire.Spills], "spill"),
			size(m.PeakScratch), float64(m.PeakScratch)/float64(max(cmp.Or(m.InputBytes, c[wire.BytesRead]), 1)))
	}
	own := ownCounters(m)
	const mostCounters = 20
	for _, name := range own[:min(len(own), mostCounters)] {
		line("counter", "%s = %s", name, humanize.Comma(c[name]))
	}
	if len(own) > mostCounters {
		line("counter", "and %d more, in the manifest", len(own)-mostCounters)
	}
	if m.State == job.Succeeded {
		totals, parts := map[string]job.Part{"": {}}, map[string]int{}
		var created, createdBytes int64
		for _, p := range m.Parts {
			if p.Created {
				created, createdBytes = created+1, createdBytes+p.Bytes
				continue
			}
			totals[p.Named] = job.Part{Records: totals[p.Named].Records + p.Records, Bytes: totals[p.Named].Bytes + p.Bytes}
			parts[p.Named]++
		}
		for _, name := range slices.Sorted(maps.Keys(totals)) {
			if parts[name] == 0 && len(m.Parts) > 0 && m.Pipeline != nil {
				continue
			}
			where := count(parts[name], "part")
			if name != "" {
				where = name + "/"
			}
			line("wrote", "%s, %s, in %s", count(totals[name].Records, "record"), size(totals[name].Bytes), where)
		}
		if created > 0 {
			line("created", "%s, %s", count(created, "file"), size(createdBytes))
		}
		for _, o := range m.OutOfRange {
			line("left out", "%s outside output.range, of %s", count(o.Records, "record"), folderSpan(o.Folders, o.First, o.Last))
		}
		line("output", "%s", m.Output)
	}
	for _, f := range m.Findings {
		line("finding", "%s: %s %s", strings.ReplaceAll(f.Kind, "_", " "), f.Evidence, f.Remedy)
	}
	for _, warning := range m.OtherWarnings() {
		line("warning", "%s", warning)
	}
	return job.Printable(b.String())
}

// skippedByFile says which files the skipped records came from. It is empty until the job has succeeded.
func skippedByFile(m *job.Manifest) string {
	if len(m.MostSkipped) == 0 {
		return ""
	}
	var texts []string
	others := m.Counters[wire.MapSkippedRecords]
	for _, f := range m.MostSkipped {
		texts, others = append(texts, humanize.Comma(f.Records)+" from "+shortPath(f.File)), others-f.Records
	}
	if others > 0 {
		texts = append(texts, humanize.Comma(others)+" from other files")
	}
	return ": " + strings.Join(texts, ", ")
}

// hasUncountedKeys reports whether a phase did not count its keys, as a join that sorts nothing does not.
func hasUncountedKeys(p job.Phase) bool {
	return p.Counters[wire.ReduceInputGroups] == 0 && p.Counters[wire.ReduceInputRecords] > 0
}

func folderSpan(folders int, first, last string) string {
	switch folders {
	case 1:
		return first
	case 2:
		return first + " and " + last
	}
	return fmt.Sprintf("%s from %s to %s", count(folders, "folder"), first, last)
}

func describeJoin(j job.Join) string {
	text := fmt.Sprintf("by %s in step %s, since %s", j.Method, j.Step, j.Reason)
	if j.HotKeys > 0 {
		text += "; " + count(j.HotKeys, "hot key") + " spread over several tasks"
	}
	return text
}

func ownCounters(m *job.Manifest) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Counters)), func(name string) bool { return slices.Contains(wire.EngineCounters, name) })
}

func taskSummary(m *job.Manifest) string {
	kinds, failed, reused := map[string]int{}, 0, 0
	for _, p := range m.Phases {
		kinds[p.Kind] += p.Unlisted
		reused += p.UnlistedReused
	}
	for _, t := range m.Tasks {
		kinds[t.Kind]++
		if t.Reused {
			reused++
		}
		for _, a := range t.History {
			if a.Outcome == "failed" {
				failed++
			}
		}
	}
	text := fmt.Sprintf("%d map and %d reduce, on %s", kinds["map"], kinds["reduce"], count(m.Workers, "worker"))
	if reused > 0 {
		text += fmt.Sprintf("; %d reused", reused)
	}
	if failed > 0 {
		text += "; " + count(failed, "failed attempt")
	}
	return text
}
