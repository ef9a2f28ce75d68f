package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/job"
)

func TestAPhaseIsDescribedAsItGoes(t *testing.T) {
	var r rateMeter
	start := time.Now()
	for second, step := range []struct {
		phase job.Phase
		text  string
		share float64
	}{
		{job.Phase{Tasks: 2}, "0/2 tasks", 0},
		{job.Phase{Tasks: 2, Running: 2, Bytes: 400, BytesDone: 100}, "0/2 tasks, 100 B of 400 B, 100 B/s, 3s left", 0.25},
		{job.Phase{Tasks: 2, Running: 1, Finished: 1, Bytes: 400, BytesDone: 400}, "1/2 tasks, 400 B of 400 B, 200 B/s, 0s left", 0.99},
		{job.Phase{Tasks: 2, Finished: 2, Bytes: 400, BytesDone: 400}, "2/2 tasks, 400 B of 400 B, 200 B/s", 1},
	} {
		text := r.describe(step.phase, start.Add(time.Duration(second)*time.Second))
		if text != step.text || share(step.phase) != step.share {
			t.Errorf("at %ds: %q and %v, want %q and %v", second, text, share(step.phase), step.text, step.share)
		}
	}
}

func TestAFinishedBarIsFull(t *testing.T) {
	var out strings.Builder
	phase := job.Phase{Kind: "map", Tasks: 1, Finished: 1}
	b := newBars(&out)
	b.set(0, phase, "map", "done")
	b.close()
	if want := "map [==================] done"; !strings.Contains(out.String(), want) {
		t.Errorf("drew %q, want %q", out.String(), want)
	}
}
