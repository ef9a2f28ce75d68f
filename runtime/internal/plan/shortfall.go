package plan

import (
	"fmt"
	"sort"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/manifest"
)

// tooSmall says how much memory the job needs, and which settings take it.
func (n requirements) tooSmall(memory int64) error {
	const most = 1 << 30 // MiB
	least := sort.Search(most, func(m int) bool { _, fits := n.share(int64(m)*mib, 1); return fits })
	var settings string
	for _, s := range []struct {
		key   string
		bytes int64
	}{
		{"shuffle.sort_buffer", n.sortBuffer}, {"shuffle.merge_factor", int64(n.mergeFactor) * spill.ReaderMemory},
		{"runtime.task_memory", n.runtime.TaskMemory * int64(n.children)}, {"runtime.max_record", n.runtime.MaxRecord * recordCopies},
	} {
		if s.bytes > 0 {
			settings += fmt.Sprintf(", or lower %s, which takes %s", s.key, humanize.IBytes(uint64(s.bytes)))
		}
	}
	for _, c := range n.commands {
		settings += fmt.Sprintf(", or lower commands.%s.processes or its memory, which take %s", c.Name, humanize.IBytes(uint64(int64(c.Processes)*c.Memory)))
	}
	if n.longWindow > 0 {
		settings += fmt.Sprintf(", or compress the input again with a window shorter than its %s", humanize.IBytes(uint64(n.longWindow)))
	}
	if cost := n.tasks * taskCost; cost > memory/4 {
		settings += fmt.Sprintf(", or make fewer than its %s tasks, by a larger input.block_size, input.split_max or input.split_lines, or a smaller reduce.tasks", humanize.Comma(n.tasks))
	}
	return manifest.TooLittleMemory.Wrap(fmt.Errorf("runtime.memory is %s, and this job needs at least %dMiB: raise it%s", humanize.IBytes(uint64(memory)), least, settings))
}
