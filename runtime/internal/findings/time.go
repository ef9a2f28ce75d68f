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

// steps has the words for each step of the manifest, and what would shorten it.
var steps = map[string]struct{ name, remedy string }{
	"reading":   {"reading", "The disk, decompression or parsing sets the pace: zstd is quicker to read than gzip, bzip2 or xz, and a pipeline reads JSON Lines, CSV and Parquet quickest."},
	"user_code": {"user code", "Run mrt submit --profile DIR, and open the plugin's profiles with go tool pprof."},
	"waiting":   {"user code that waited", "It used no processor then. If it calls a server, do that in a flow.Call, whose InFlight and PerSecond then set the pace, or for a mapper raise runtime.workers beyond the cores; if not, other programs were using them."},
	"sorting":   {"sorting", "Shuffle less: drop records and fields before the shuffle, and aggregate or combine where the job allows."},
	"spilling":  {"spilling", "Shuffle less, or put runtime.work_dir on a faster disk."},
	"merging":   {"merging", "Shuffle less, or raise runtime.memory."},
	"writing":   {"writing", "Write less, choose a quicker output.compression or level, or put runtime.work_dir on a faster disk."},
}

// whereTimeWent names the steps that together took most of the time.
func whereTimeWent(m *manifest.Manifest) *manifest.Finding {
	const worthTelling = 1 // second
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
		shares = append(shares, fmt.Sprintf("%.0f%% to %s", 100*m.Steps[longest[i]]/total, cmp.Or(steps[longest[i]].name, longest[i])))
	}
	return finding("time", "Where the time went", fmt.Sprintf("Of the tasks' %s, %s.", duration(total), english.OxfordWordSeries(slices.Concat([]string{strings.Replace(shares[0], "% to", "% went to", 1)}, shares[1:]), "and")), steps[longest[0]].remedy)
}
