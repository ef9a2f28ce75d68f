package sched

import (
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// maxStrikes is how many tasks may fail on a node, with no success between, before it is left out.
const maxStrikes = 3

// A node is a machine, or a pod, whose workers tend to fail or to lag together.
type node struct {
	name    string
	workers int      // how many of its workers the scheduler holds, idle or not
	strikes []TaskID // the tasks that have failed there since its last success
	leftOut bool
	slow    bool // its last attempt was overtaken by a twin
}

// A workerPool holds the workers, and knows the node of each.
type workerPool struct {
	idle   []int // in the order in which they are to be used
	nodes  []*node
	nodeOf map[int]*node
}

func (p *workerPool) add(workers []int, name string) {
	at := slices.IndexFunc(p.nodes, func(n *node) bool { return n.name == name })
	if at < 0 {
		at, p.nodes = len(p.nodes), append(p.nodes, &node{name: name})
	}
	for _, worker := range workers {
		p.nodeOf[worker] = p.nodes[at]
	}
	p.idle, p.nodes[at].workers = append(p.idle, workers...), p.nodes[at].workers+len(workers)
}

// choose returns the index of an idle worker, or -1 if the task should wait. As long as there are other nodes, it
// passes over those that are left out and those that the task avoids. It takes a slow node last.
func (p *workerPool) choose(avoided []*node) int {
	if len(p.idle) == 0 {
		return -1
	}
	for _, suits := range []func(*node) bool{
		func(n *node) bool { return !n.leftOut && !slices.Contains(avoided, n) },
		func(n *node) bool { return !n.leftOut },
	} {
		if slices.ContainsFunc(p.nodes, func(n *node) bool { return n.workers > 0 && suits(n) }) {
			if at := p.find(func(n *node) bool { return !n.slow && suits(n) }); at >= 0 {
				return at
			}
			return p.find(suits)
		}
	}
	return 0
}

func (p *workerPool) find(suits func(*node) bool) int {
	return slices.IndexFunc(p.idle, func(worker int) bool { return suits(p.nodeOf[worker]) })
}

func (p *workerPool) take(at int) (worker int) {
	worker = p.idle[at]
	copy(p.idle[1:], p.idle[:at])
	p.idle = p.idle[1:]
	return worker
}

// giveBack makes a worker idle. With several nodes it goes to the back of the queue, which spreads the work. With one
// node it goes to the front, since it still has the processes of its last task, which another worker might have to
// start.
func (p *workerPool) giveBack(worker int) {
	if len(p.nodes) == 1 {
		p.idle = slices.Insert(p.idle, 0, worker)
	} else {
		p.idle = append(p.idle, worker)
	}
}

// strike counts a failure against an attempt's node, unless a record caused it. At most half of the nodes are left out,
// since a fault that appears on every node lies in the code.
func (s *Scheduler) strike(a *Attempt, f *desc.Failure) {
	n := s.nodeOf[a.Worker]
	if f.Cause != desc.Transient || f.Record != nil && !f.Died || n.leftOut || slices.Contains(n.strikes, a.Task) {
		return
	}
	n.strikes = append(n.strikes, a.Task)
	leftOut := 1
	for _, other := range s.nodes {
		if other.leftOut {
			leftOut++
		}
	}
	if n.leftOut = len(n.strikes) >= maxStrikes && 2*leftOut <= len(s.nodes); n.leftOut {
		s.decide(LeaveOut{n.name, f})
	}
}

// mostPause is the longest wait before a retry.
const mostPause = Seconds(30)

// delay makes a failed task wait before its retry, and avoid the node on which it failed.
func (s *Scheduler) delay(t *Task, a *Attempt) {
	if s.policy.Pause > 0 {
		ph := s.Phases[t.ID.Phase]
		t.due, t.avoided = s.now+min(s.policy.Pause*float64(int(1)<<min(t.failures-1, 10)), mostPause), append(t.avoided, s.nodeOf[a.Worker])
		if !slices.Contains(ph.retries, t) {
			ph.retries = append(ph.retries, t)
		}
	}
}

// nextRetry returns a task whose pause is over, and the index of an idle worker for it.
func (s *Scheduler) nextRetry(ph *Phase) (*Task, int) {
	ph.retries = slices.DeleteFunc(ph.retries, func(t *Task) bool { return t.avoided == nil })
	for _, t := range ph.retries {
		if t.ready() && t.due <= s.now {
			if at := s.choose(t.avoided); at >= 0 {
				return t, at
			}
		}
	}
	return nil, -1
}
