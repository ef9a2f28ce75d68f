package driver

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
)

// The simulation's assumptions. A task reads its bytes and writes as many, through its share of a 25 Gbit/s link, and computes in between.
const (
	linkRate    = 25e9 / 8 / (workers / simulatedNodes) // bytes a second
	coreRate    = 90e6                                  // in either phase
	latency     = 30 * time.Millisecond
	slowNodes   = 3 // ten times slower
	lossEvery   = 30 * time.Second
	replacement = time.Minute
)

// A clockwork runs the real scheduler on simulated nodes, by a simulated clock.
type clockwork struct {
	*sched.Scheduler
	tasks    [2]int // maps, and reduces
	random   *rand.Rand
	troubled bool
	now      time.Duration
	running  map[*sched.Attempt][2]time.Duration // when each began, and when it will end
	down     map[int]time.Duration               // nodes, and until when
	away     map[int][]int                       // their workers that the scheduler has given up

	reads, twins, lost int
}

func (c *clockwork) Open(phase int) []desc.Key  { return make([]desc.Key, c.tasks[phase]) }
func (c *clockwork) TaskCount(phase int) int    { return c.tasks[phase] }
func (c *clockwork) Missing(int) []sched.TaskID { return nil }
func (c *clockwork) Stored(sched.TaskID) bool   { return false }
func (c *clockwork) bytes(a *sched.Attempt) float64 {
	return simulatedBytes / float64(c.tasks[a.Task.Phase])
}

func (c *clockwork) handle(e sched.Event) {
	for _, d := range c.Handle(e) {
		switch d := d.(type) {
		case sched.Start:
			c.start(d.Attempt)
		case sched.Cancel:
			c.running[d.Attempt] = [2]time.Duration{c.now, c.now + time.Second}
		}
	}
}

func (c *clockwork) start(a *sched.Attempt) {
	took := time.Duration(c.bytes(a) * (2/linkRate + 1/coreRate) * (0.9 + 0.2*c.random.Float64()) * float64(time.Second))
	if a.Task.Phase == 1 && c.down[a.Worker%simulatedNodes] == 0 {
		c.reads, took = c.reads+c.tasks[0], took+latency*time.Duration(c.tasks[0]/blob.Parallel)
	}
	if c.troubled && a.Worker%simulatedNodes < slowNodes {
		took *= 10
	}
	c.running[a] = [2]time.Duration{c.now, c.now + took}
	if a.Speculative {
		c.twins++
	}
}

func (c *clockwork) step() {
	const tick = 100 * time.Millisecond
	c.now += tick
	if c.troubled && c.now%lossEvery == 0 {
		c.down[slowNodes+c.random.IntN(simulatedNodes-slowNodes)] = c.now + replacement
	}
	for _, a := range slices.Clone(c.Running) {
		ended, node := sched.AttemptEnded{Attempt: a}, a.Worker%simulatedNodes
		if c.down[node] > 0 {
			ended.Failure, c.away[node], c.lost = &desc.Failure{Cause: desc.WorkerLost}, append(c.away[node], a.Worker), c.lost+1
		} else if c.running[a][1] <= c.now {
			ended.Result = &desc.Result{Counters: map[string]int64{wire.BytesRead: int64(c.bytes(a))}}
		} else {
			continue
		}
		c.handle(ended)
	}
	for _, node := range slices.Sorted(maps.Keys(c.down)) {
		if c.down[node] <= c.now {
			back := sched.WorkersFree{Workers: c.away[node], Node: fmt.Sprint(node)}
			delete(c.down, node)
			delete(c.away, node)
			c.handle(back)
		}
	}
	c.handle(sched.Tick{Now: c.now.Seconds(), Done: func(a *sched.Attempt) int64 {
		span := c.running[a]
		return int64(c.bytes(a) * float64(c.now-span[0]) / float64(span[1]-span[0]))
	}})
}

// BenchmarkTenTerabytes reports the simulated job's time and its shuffle's reads, on sound nodes and with slow and lost ones.
func BenchmarkTenTerabytes(b *testing.B) {
	simulated := simulatedSpec(b)
	p, err := plan.New(b.Context(), simulated, plan.Compile(simulated), 0, nil)
	if err != nil {
		b.Fatal(err)
	}
	tasks := [2]int{len(p.Stages[0].Maps), p.Stages[0].Reduces}
	for _, name := range []string{"sound", "troubled", "troubled without twins"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c := &clockwork{
					tasks: tasks, random: rand.New(rand.NewPCG(1, 0)), troubled: name != "sound",
					running: map[*sched.Attempt][2]time.Duration{}, down: map[int]time.Duration{}, away: map[int][]int{},
				}
				policy := sched.Policy{Attempts: 4, Pause: 1, Speculate: name != "troubled without twins"}
				c.Scheduler = sched.New([]sched.PhaseSpec{{Tasks: tasks[0]}, {Tasks: tasks[1], Needs: []int{0}}}, policy, c)
				for worker := range workers {
					c.handle(sched.WorkersFree{Workers: []int{worker}, Node: fmt.Sprint(worker % simulatedNodes)})
				}
				for c.State == sched.Running {
					c.step()
				}
				if c.State != sched.Committing {
					b.Fatal("the job ends in state ", c.State)
				}
				for unit, figure := range map[string]int{"simulated-s": int(c.now.Seconds()), "maps": tasks[0], "reduces": tasks[1], "reads": c.reads, "twins": c.twins, "lost": c.lost} {
					b.ReportMetric(float64(figure), unit)
				}
			}
		})
	}
}
