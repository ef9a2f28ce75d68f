package job_test

import (
	"fmt"
	"testing"
)

func TestFailingEachFileOperation(t *testing.T) {
	s := shape{partitioner: "hash"}.spec(writeChaosInput(t, 3))
	s["map"], s["reduce"] = table{}, table{"builtin": "sum", "tasks": 2}
	failOperations(t, s, runCleanly(t, s), 1, 1)
}

// failOperations fails a job's file operations in turn, each by itself and then with all that follow it.
func failOperations(t *testing.T, s tables, clean *cleanRun, first, stride int64) {
	s["runtime"]["attempts"] = 1
	// The jobs run in this process, so they share its temporary directory, which is checked at the end.
	shared := newArena(t, s, false)
	t.Setenv("TMPDIR", shared.temp)
	t.Cleanup(func() { shared.checkTidy(t) })
	const lanes = 4
	for _, lasting := range []bool{false, true} {
		for lane := range int64(lanes) {
			t.Run(fmt.Sprintf("lasting=%v,lane=%d", lasting, lane), func(t *testing.T) {
				t.Parallel()
				reached := true
				for nth := first + lane*stride; reached && !t.Failed(); nth += lanes * stride {
					if nth > 2*clean.operations+lanes*stride {
						t.Fatalf("the sweep has not ended at operation %d", nth)
					}
					reached = false
					t.Run(fmt.Sprint(nth), func(t *testing.T) { reached = failOperation(t, s, clean.output, nth, lasting) })
				}
			})
		}
	}
}

// failOperation fails a job's nth file operation and submits it again. It reports whether the job had so many.
func failOperation(t *testing.T, s tables, want map[string]string, nth int64, lasting bool) (reached bool) {
	a := newArena(t, s, true)
	a.want = want
	before := outputIn(t, a.dir)
	count, err := trouble{Dir: a.dir, Workers: 1, Overwrite: true, FailAt: nth, Lasting: lasting}.run()
	a.checkOutput(t, before, err != nil, err == nil)
	_, err = trouble{Dir: a.dir, Workers: 1, Overwrite: true}.run()
	must(t, err)
	a.checkOutput(t, nil, false, true)
	a.checkTidy(t)
	return count >= nth
}
