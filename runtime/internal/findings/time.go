package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/runtime/manifest"
)

// work has a name and a remedy for each kind of work in Manifest.Steps.
var work = map[string]struct {
	name   string
	remedy func(*manifest.Manifest) string
}{
	"reading":   {"reading", readingRemedy},
	"decoding":  {"decoding records into rows", decodingRemedy},
	"user_code": {"user code", always("Run mrt submit --profile DIR, and open the plugin's profiles with go tool pprof.")},
	"waiting":   {"waiting for user code", waitingRemedy},
	"sorting":   {"sorting", always("Shuffle less: drop records and fields before the shuffle, and aggregate or combine where the job allows.")},
	"spilling":  {"spilling", always("Shuffle less, or put runtime.work_dir on a faster disk.")},
	"merging":   {"merging", always("Shuffle less, or raise runtime.memory.")},
	"encoding":  {"encoding rows for the output", always("Write fewer rows or fields.")},
	"writing":   {"writing", always("Write less, choose a quicker output.compression or level, or put runtime.work_dir on a faster disk.")},
}

func always(remedy string) func(*manifest.Manifest) string {
	return func(*manifest.Manifest) string { return remedy }
}

func readingRemedy(m *manifest.Manifest) string {
	for _, format := range m.InputFormats {
		if _, codec, _ := strings.Cut(format, "."); slices.Contains([]string{"gzip", "bzip2", "xz"}, codec) {
			return fmt.Sprintf("Decompression may set the pace: zstd is quicker to read than %s.", codec)
		}
	}
	if readsOnly(m, "parquet") {
		return "The storage or Parquet's pages set the pace. Only the columns that the job asks for are read, so ask for fewer if you can."
	}
	return "The storage sets the pace, or else finding where records end: read fewer files, or from a faster disk."
}

func decodingRemedy(m *manifest.Manifest) string {
	remedy := "Only the fields of the row's struct are decoded, so leave out any that no step uses."
	if readsOnly(m, "jsonl", "json", "csv") {
		remedy += " If many jobs read this data, a copy in Parquet would spare them the parsing."
	}
	return remedy
}

func waitingRemedy(m *manifest.Manifest) string {
	if slowestStep(m).Calls {
		return "That step waits for its calls. The InFlight and PerSecond of a flow.Call set its pace, so raise them if the server allows. A command must itself be made quicker."
	}
	if m.Pipeline != nil {
		return "If no step waits for anything, the cores were busy with other work. A step that calls a server should be a flow.Call, whose InFlight and PerSecond then set the pace."
	}
	return "If it calls a server, raise runtime.workers beyond the cores. If it waits for nothing, the cores were busy with other work."
}

// slowestStep returns an empty Step if the job has no steps.
func slowestStep(m *manifest.Manifest) manifest.Step {
	if m.Pipeline == nil || len(m.Pipeline.Steps) == 0 {
		return manifest.Step{}
	}
	return slices.MaxFunc(m.Pipeline.Outline(), func(a, b manifest.Step) int { return cmp.Compare(a.Seconds, b.Seconds) })
}

// readsOnly reports whether every input file is in one of the formats, compressed or not.
func readsOnly(m *manifest.Manifest, formats ...string) bool {
	return len(m.InputFormats) > 0 && !slices.ContainsFunc(m.InputFormats, func(read string) bool {
		format, _, _ := strings.Cut(read, ".")
		return !slices.Contains(formats, format)
	})
}

// whereTimeWent names the kinds of work that together took most of the time.
func whereTimeWent(m *manifest.Manifest) *manifest.Finding {
	const worthTelling = 1 // seconds
	var total, told float64
	for _, spent := range m.Steps {
		total += spent
	}
	if total < worthTelling {
		return nil
	}
	longest := slices.SortedFunc(maps.Keys(m.Steps), func(a, b string) int { return cmp.Or(cmp.Compare(m.Steps[b], m.Steps[a]), cmp.Compare(a, b)) })
	var shares []string
	for i := 0; told < 0.75*total; i++ {
		told += m.Steps[longest[i]]
		shares = append(shares, fmt.Sprintf("%.0f%% to %s", 100*m.Steps[longest[i]]/total, work[longest[i]].name))
	}
	shares[0] = strings.Replace(shares[0], "% to", "% went to", 1)
	evidence := fmt.Sprintf("Of the tasks' %s, %s.", duration(total), english.OxfordWordSeries(shares, "and"))
	if slowest := slowestStep(m); slowest.Name != "" && (longest[0] == "user_code" || longest[0] == "waiting") {
		evidence += fmt.Sprintf(" The slowest step was %s (%s), with %s.", slowest.Name, slowest.Place, duration(slowest.Seconds))
	}
	return finding("time", "Where the time went", evidence, work[longest[0]].remedy(m))
}
