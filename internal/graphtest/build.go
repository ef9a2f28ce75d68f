package graphtest

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type rows = *flow.Rows[Row]

// FromParams is the pipeline of the graph in params.graph. Without one it copies its input, so that mrt can make Parquet of it.
func FromParams(p *flow.Pipeline) {
	var params struct{ Graph string }
	p.Params(&params)
	if params.Graph == "" {
		flow.Write(flow.Read[looseRow](p))
		return
	}
	var g Graph
	if err := json.Unmarshal([]byte(params.Graph), &g); err != nil {
		panic(err)
	}
	g.Build(p)
}

// A looseRow is a Row that may lack its V.
type looseRow struct {
	K     int
	V     *int
	Name  string
	Tags  []string       `mrt:"tags,optional"`
	Sizes map[string]int `mrt:"sizes,optional"`
	Note  *string
	At    time.Time
	Trap  string `mrt:"trap,optional"`
}

// Build adds the graph's steps.
func (g Graph) Build(p *flow.Pipeline) {
	var made []rows
	for number, op := range g {
		s := &opStep{Op: op, name: Name(number), p: p}
		counter := p.Counter(s.name)
		s.count = func() { counter.Add(1) }
		made = append(made, s.build(made))
		if op.Written {
			flow.WriteTo(made[number], s.name)
		}
	}
}

// An opStep is an op as it runs in one task.
type opStep struct {
	Op
	p      *flow.Pipeline
	name   string
	count  func() // counts a call of the op's function
	side   func() int
	sides  []flow.SideInput
	buffer Row
}

func (s *opStep) build(made []rows) rows {
	switch s.Kind {
	case Read:
		return flow.Read[Row](s.p, s.name).Named(s.name)
	case Loop:
		return s.loop(made)
	}
	s.buildSide(made)
	a, b := made[s.A], made[s.B]
	switch s.Kind {
	case Map:
		return s.named(flow.Map(a, s.mapRow))
	case Filter:
		return s.named(flow.Filter(a, s.filterRow))
	case FlatMap:
		return s.named(flow.FlatMap(a, s.spreadRow))
	case Union:
		return s.named(flow.Union(a, b))
	case Shuffle:
		return s.named(flow.Shuffle(a, 1))
	case Top:
		return s.named(flow.Top(a, topRows, func(r *Row) int { s.failIfTrapped(r); return digest(*r, s.side()) }))
	case Distinct:
		outlines := flow.Map(a, func(r *Row) (outline, error) { return outlineOf(*r), nil })
		return s.named(flow.Map(flow.Distinct(outlines), func(o *outline) (Row, error) { return s.give(o.row(), nil), nil }))
	}
	return s.buildKeyed(a, b)
}

func (s *opStep) named(made rows) rows { return made.Using(s.sides...).Named(s.name) }

func (s *opStep) buildSide(made []rows) {
	switch {
	case s.Side == nil:
		s.side = func() int { return 0 }
	case s.Side.Collected:
		list := flow.Collect(flow.Top(made[s.Side.Of], topRows, func(r *Row) int { return digest(*r, 0) }))
		s.sides = []flow.SideInput{list}
		s.side = func() (sum int) {
			for _, r := range list.Get() {
				sum += digest(r, 0)
			}
			return sum % 1000
		}
	default:
		total := flow.Total(made[s.Side.Of], func(sum *agg.Sum[int], r *Row) { sum.Add(digest(*r, 0)) })
		s.sides = []flow.SideInput{total}
		s.side = func() int { return total.Get().Value() % 1000 }
	}
}

func (s *opStep) mapRow(r *Row) (Row, error) {
	s.count()
	if err := s.failOnTrap(r.Trap); err != nil {
		return Row{}, err
	}
	return s.give(mapped(*r, s.side()), r), nil
}

func (s *opStep) filterRow(r *Row) bool {
	s.count()
	s.failIfTrapped(r)
	keep := passes(*r, s.side())
	if !keep {
		s.give(mapped(*r, 0), r)
	}
	return keep
}

// spreadRow fails only after it has emitted.
func (s *opStep) spreadRow(r *Row, emit func(Row)) error {
	s.count()
	trap := r.Trap
	s.emitAll(spread(*r, s.side()), r, emit)
	return s.failOnTrap(trap)
}

func (s *opStep) emitAll(made []Row, given *Row, emit func(Row)) {
	if s.Habit == Overwrites {
		for i := range made {
			made[i] = made[i].clone()
		}
	}
	for _, r := range made {
		emit(s.give(r, given))
	}
}

// give returns a row that equals made, in the memory that the step's habit chooses. The step's input row, given, may be nil.
func (s *opStep) give(made Row, given *Row) Row {
	if s.Habit == "" {
		return made
	}
	into := &s.buffer
	if s.Habit == Overwrites && given != nil {
		into = given
	}
	// made may share memory with into, which is about to be overwritten.
	made = made.clone()
	made.Tags = append(into.Tags[:0], made.Tags...)
	if into.Sizes != nil {
		clear(into.Sizes)
		maps.Copy(into.Sizes, made.Sizes)
		made.Sizes = into.Sizes
	}
	if into.Note != nil && made.Note != nil {
		*into.Note = *made.Note
		made.Note = into.Note
	}
	*into = made
	// Whether a list is nil shows in the output, so it must not depend on the rows before.
	if len(made.Tags) == 0 {
		made.Tags = nil
	}
	if len(made.Sizes) == 0 {
		made.Sizes = nil
	}
	return made
}

func (r Row) clone() Row {
	r.Tags, r.Sizes = slices.Clone(r.Tags), maps.Clone(r.Sizes)
	if r.Note != nil {
		r.Note = new(*r.Note)
	}
	return r
}

// failOnTrap fails in the way that a row's trap says, if the trap is set for this step.
func (s *opStep) failOnTrap(trap string) error {
	switch {
	case trap == "":
	case trap == trapFor(s.name, Errs):
		return errors.New(trap)
	case trap == trapFor(s.name, Panics):
		panic(trap)
	case trap == trapFor(s.name, Exits):
		os.Exit(exitStatus)
	}
	return nil
}

func (s *opStep) failIfTrapped(r *Row) {
	if err := s.failOnTrap(r.Trap); err != nil {
		flow.Fail(err)
	}
}

// loop counts its rounds in a row with the key -1.
func (s *opStep) loop(made []rows) rows {
	isClock, isData := func(r *Row) bool { return r.K < 0 }, func(r *Row) bool { return r.K >= 0 }
	clock := flow.Map(flow.Total(made[s.A], func(*agg.Count, *Row) {}).Rows(), func(*agg.Count) (Row, error) { return Row{K: -1}, nil })
	return flow.Filter(flow.Loop(flow.Union(made[s.A], clock), 3, func(state rows) (rows, flow.Condition) {
		inRound := append(slices.Clip(made), flow.Filter(state, isData))
		for _, op := range s.Body {
			// Calls are not counted here, since a step that takes nothing from the round may run once or in each.
			inner := &opStep{Op: op, name: s.name + "-" + Name(len(inRound)), count: func() {}}
			inRound = append(inRound, inner.build(inRound))
		}
		clock := flow.Map(flow.Filter(state, isClock), func(r *Row) (Row, error) { return Row{K: -1, V: r.V + 1}, nil })
		next := flow.Union(inRound[len(inRound)-1], clock)
		for _, unused := range inRound[len(made) : len(inRound)-1] {
			next = flow.Union(next, flow.Filter(unused, isClock))
		}
		rounds := flow.Total(clock, func(n *agg.Max[int], r *Row) { n.Add(r.V) })
		return next, flow.Until(rounds, func(n *agg.Max[int]) bool { return n.Value() == s.Rounds })
	}), isData)
}
