package sched

import "testing"

func TestWhichIdleWorkerIsNext(t *testing.T) {
	for secondNode, want := range map[string]int{"a": 0, "b": 1} {
		p := workerPool{nodeOf: map[int]*node{}}
		p.add([]int{0}, "a")
		p.add([]int{1}, secondNode)
		p.giveBack(p.take(p.choose(nil)))
		if got := p.take(p.choose(nil)); got != want {
			t.Errorf("with worker 1 on node %s, worker %d follows worker 0; want %d", secondNode, got, want)
		}
	}
}
