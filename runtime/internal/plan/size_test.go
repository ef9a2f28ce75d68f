package plan

import (
	"slices"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

func TestJoinedTasksHaveEqualSharesInInputOrder(t *testing.T) {
	const splits, size = 17, 1 << 20
	var s Stage
	for i := range splits {
		s.Maps = append(s.Maps, Map{Read: desc.Read{Splits: []desc.Split{{File: new(desc.InputFile), Start: int64(i) * size, Length: size}}}, Rank: i, Bytes: size})
	}
	s.mergeSmallTasks(5)
	var counts []int
	var next int64
	for _, m := range slices.SortedFunc(slices.Values(s.Maps), func(a, b Map) int { return a.Rank - b.Rank }) {
		counts = append(counts, len(m.Splits))
		for _, split := range m.Splits {
			if split.Start != next {
				t.Fatalf("task %d has the split at %d, want the one at %d", m.Rank, split.Start, next)
			}
			next += size
		}
	}
	if len(counts) != 4 || slices.Min(counts) != 4 || next != splits*size {
		t.Errorf("the tasks have %v splits, want four or five each of %d", counts, splits)
	}
}
