package task

import (
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
)

// stepCounts adds up the rows that a pipeline's steps have counted, over all runs of the plugin in one attempt.
type stepCounts struct {
	rows  []wire.StepRows
	marks map[string]*lookup.Marks // the matched rows of each join's lookup table
	// sides has the counts of a join's left and right rows that only the host knows, which replace the
	// plugin's. The join is the one that the task shuffles or reduces.
	sides [2]*wire.SideRows
	// mergedHotKeys says that the host has dropped repeats of a key from that join's right side.
	mergedHotKeys bool
}

// of returns a step's counts, which it adds to the list if they are new.
func (c *stepCounts) of(step string) *wire.StepRows {
	at := slices.IndexFunc(c.rows, func(rows wire.StepRows) bool { return rows.Step == step })
	if at < 0 {
		at, c.rows = len(c.rows), append(c.rows, wire.StepRows{Step: step})
	}
	return &c.rows[at]
}

func (c *stepCounts) add(files disk.FS, summary *wire.Done) error {
	for i := range summary.Rows {
		c.of(summary.Rows[i].Step).Add(&summary.Rows[i])
	}
	for join, path := range summary.Marks {
		encoded, err := files.ReadFile(string(path))
		if err != nil {
			return err
		}
		if c.marks == nil {
			c.marks = map[string]*lookup.Marks{}
		}
		if c.marks[join] == nil {
			c.marks[join] = new(lookup.Marks)
		}
		if err := c.marks[join].Merge(encoded); err != nil {
			return err
		}
	}
	return nil
}

// record puts the counts into the result of a task.
func (c *stepCounts) record(files disk.FS, d *desc.Description, r *desc.Result) error {
	if d.Kind == desc.Sample {
		return nil
	}
	for side, own := range c.sides {
		if own != nil {
			counted := c.sideOf(d.Segment.From.Node, side)
			counted.Matched, counted.Shared = own.Matched, own.Shared
		}
	}
	if c.mergedHotKeys {
		c.sideOf(d.Segment.Sinks[0].Node, wire.Right).Merged = true
	}
	r.Rows = c.rows
	for i, join := range slices.Sorted(maps.Keys(c.marks)) {
		encoded := c.marks[join].Bytes()
		if len(encoded) == 0 {
			continue
		}
		f := desc.ResultFile{Kind: desc.MarksFile, Name: fmt.Sprint("marks-", i), Join: join, Size: int64(len(encoded)), Sum: uint64(crc32.Checksum(encoded, output.Castagnoli))}
		if err := files.WriteFile(filepath.Join(d.Dir, f.Name), encoded); err != nil {
			return err
		}
		r.Files = append(r.Files, f)
	}
	return nil
}

func (c *stepCounts) sideOf(join string, side int) *wire.SideRows {
	rows := c.of(join)
	if rows.Sides == nil {
		rows.Sides = make([]wire.SideRows, len(c.sides))
	}
	return &rows.Sides[side]
}
