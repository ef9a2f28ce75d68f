// Package graphtest makes random pipelines and inputs for tests, and works out in plain Go what they must give.
// Only build.go and keys.go use the engine.
package graphtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Kind says which step an op is.
type Kind string

// The kinds.
const (
	Read        Kind = "read"
	Map         Kind = "map"
	Filter      Kind = "filter"
	FlatMap     Kind = "flatmap"
	Union       Kind = "union"
	Aggregate   Kind = "aggregate"
	Group       Kind = "group"
	GroupSorted Kind = "groupsorted"
	Distinct    Kind = "distinct"
	DistinctBy  Kind = "distinctby"
	Sort        Kind = "sort"
	Shuffle     Kind = "shuffle"
	Top         Kind = "top"
	InnerJoin   Kind = "inner"
	LeftJoin    Kind = "left"
	SemiJoin    Kind = "semi"
	AntiJoin    Kind = "anti"
	FullJoin    Kind = "full"
	AsOfJoin    Kind = "asof"
	Loop        Kind = "loop"
)

// Joins are the kinds of join.
var Joins = []Kind{InnerJoin, LeftJoin, SemiJoin, AntiJoin, FullJoin, AsOfJoin}

var kindsToDraw = slices.Concat(Joins, []Kind{
	Map, Map, Map, Filter, FlatMap, FlatMap, Union, Union, Aggregate, Aggregate, Group, GroupSorted,
	Distinct, DistinctBy, Sort, Shuffle, Top, InnerJoin, Loop, Loop,
})

// A Habit is how a step treats memory. No habit may change what a pipeline gives.
type Habit string

// The habits. A step with none makes new rows, which share what is unchanged with the rows that it was given.
const (
	// Reuses makes every row in the same slice, map and pointer.
	Reuses Habit = "reuses"
	// Overwrites writes over the row that it was given, and over all that the row leads to.
	Overwrites Habit = "overwrites"
)

// An Op is one step. It names earlier ones by their numbers.
type Op struct {
	Kind  Kind
	A, B  int     // the ops whose rows it takes; only a union and a join take B's
	Key   KeyType `json:",omitempty"`
	Habit Habit   `json:",omitempty"`
	Side  *Side   `json:",omitempty"`
	// InOrder says that the manual promises the order of A's rows, so that the op may depend on it.
	InOrder bool `json:",omitempty"`
	Written bool `json:",omitempty"` // to the output that has the op's name
	// A loop's rows have the loop's own number, and its body's ops follow. Its last op gives the next rows.
	Body   []Op `json:",omitempty"`
	Rounds int  `json:",omitempty"`
}

// A Side is a side input, from which a step takes one number.
type Side struct {
	Of        int  // the op whose rows it sums up
	Collected bool // it is a list of the top rows, and not a total
}

// A Graph is a list of ops. The first two read the inputs, whose tags are those ops' names.
type Graph []Op

// Name returns the name of an op's step, counter and output.
func Name(number int) string { return fmt.Sprint("o", number) }

// String returns the graph as JSON, which is how a plugin gets it.
func (g Graph) String() string {
	text, _ := json.Marshal(g) // it holds nothing that JSON cannot
	return string(text)
}

func (op Op) takesB() bool { return op.Kind == Union || slices.Contains(Joins, op.Kind) }

// rowByRow reports whether the op makes its rows from each of A's alone.
func (op Op) rowByRow() bool { return op.Kind == Map || op.Kind == Filter || op.Kind == FlatMap }

// Pick returns one of some choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomGraph(random *rand.Rand, mayCollect bool) Graph {
	g := Graph(extend(random, []Op{{Kind: Read}, {Kind: Read}}, 2+random.IntN(7), mayCollect, false))
	taken := map[int]bool{}
	for _, op := range g[2:] {
		taken[op.A] = true
		taken[op.B] = taken[op.B] || op.takesB()
	}
	// Some ops have one reader and others several, since the engine copies rows only for the latter.
	for number := range g {
		g[number].Written = !taken[number] || random.IntN(3) == 0
	}
	return g
}

// extend returns ops with some more.
func extend(random *rand.Rand, ops []Op, count int, mayCollect, inLoop bool) []Op {
	for end := len(ops) + count; len(ops) < end; {
		earlier := func() int {
			return Pick(random, 0, len(ops)-1, len(ops)-1, random.IntN(len(ops)), random.IntN(len(ops)))
		}
		op := Op{
			Kind: Pick(random, kindsToDraw...), A: earlier(), B: earlier(),
			Key: Pick(random, ByNumber, ByName, ByStruct), Habit: Pick(random, "", Reuses, Overwrites),
		}
		if slices.Contains(Joins, op.Kind) && random.IntN(3) == 0 {
			op.B = 1
		}
		op.InOrder = inOrder(ops, op.A)
		switch {
		case op.Kind == Loop && inLoop, op.Kind == DistinctBy && !op.InOrder:
			continue
		case op.Kind == Loop:
			op.Rounds = 1 + random.IntN(3)
			op.Body = extend(random, append(slices.Clip(ops), op), 1+random.IntN(4), mayCollect, true)[len(ops)+1:]
		case random.IntN(5) == 0:
			op.Side = &Side{Of: earlier(), Collected: mayCollect && random.IntN(2) == 0}
		}
		ops = append(ops, op)
	}
	return ops
}

// inOrder reports whether the manual promises the order of an op's rows.
func inOrder(ops []Op, number int) bool {
	op := ops[number]
	return op.Kind == Read || op.Kind == Top || op.InOrder && (op.rowByRow() || op.Kind == Sort)
}
