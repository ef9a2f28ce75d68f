package plan

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Slowdowns returns warnings about what will make the plan slow on that many workers.
func (p *Plan) Slowdowns(workers int) (warnings []string) {
	const worthTelling, manyTasks, hugePartition = 256 << 20, 1000, 16 << 30
	const manyProcesses, tinyFile = 200, 64 << 10
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	for _, s := range p.Listed {
		if len(s.Maps) == 0 {
			continue
		}
		if largest := s.Maps[0].Splits; len(largest) == 1 && largest[0].File.Whole() && !largest[0].File.Opaque {
			if size := largest[0].Expanded(); size > worthTelling && size > s.expanded/int64(max(workers, 2)) {
				effect := "one task reads all of it while other workers wait"
				if p.Spec.Pipeline.Plugin != "" {
					effect = "one task decodes all of it, and the steps can go no faster than that"
				}
				remedy := "store it as plain UTF-8, or as several compressed files"
				if largest[0].File.Binary {
					effect, remedy = "one task decodes all of it, and runs the steps on its rows", "store it as several files"
				} else if largest[0].File.Sequential {
					remedy = "download it, since its server gives no ranges or no version"
				}
				warn("%s (%s) cannot be split, so %s: %s", largest[0].File.Path, humanize.Bytes(uint64(largest[0].Length)), effect, remedy)
			}
		}
		if first := s.Maps[0].Splits; len(first) > 0 && first[0].File.Splittable() && s.Bytes > worthTelling && len(s.Maps) < workers/2 {
			warn("%d map tasks leave most of the %d workers idle: lower input.block_size to %s", len(s.Maps), workers, humanize.IBytes(uint64(max(s.Bytes/int64(2*workers)>>20, 1)<<20)))
		}
		if each := s.Bytes / int64(len(s.Maps)); len(s.Maps) > manyTasks && s.Bytes > 0 && each < 1<<20 {
			warn("%d map tasks read about %s each, and starting them will take most of the time: turn input.pack on, or raise input.block_size",
				len(s.Maps), humanize.Bytes(uint64(each)))
		}
		for i, files := range s.Files {
			if each := meanSize(files); s.Inputs[i].Map.Command != nil && s.Inputs[i].Format != spec.Files && len(files) > manyProcesses && each < tinyFile {
				warn("the mapper's command starts once for each file, and %d files of about %s will spend most of their time on that: join the files, or use a plugin",
					len(files), humanize.Bytes(uint64(each)))
			}
		}
		// The input's size says little if a combiner or an earlier stage has shrunk the records.
		if p.Spec.Pipeline.Plugin == "" && s.Reduces > 0 && s.Bytes > 4*worthTelling && s.Combine.Builtin == "" && !s.Combine.External() &&
			(s.Reduces < workers && s.ReduceTasks != spec.Auto || s.Bytes/int64(s.Reduces) > hugePartition) {
			warn("reduce.tasks is %d for %s of input and %d workers, so reducing may be slow: raise it", s.Reduces, humanize.Bytes(uint64(s.Bytes)), workers)
		}
		if s.Reduce.Builtin != "" && s.Combine.Builtin == "" && !s.Combine.External() && s.Bytes > worthTelling {
			warn("every record crosses the shuffle, though the reducer is the builtin %s: set combine.builtin to it too", s.Reduce.Builtin)
		}
	}
	return warnings
}

func meanSize(files []desc.InputFile) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size / int64(max(len(files), 1))
}
