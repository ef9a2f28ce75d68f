// Package graphs makes random pipelines, and works out what they must give without package flow.
package graphs

import (
	"fmt"
	"math/rand/v2"
)

// A Row is what every step takes and gives. Its key is never negative.
type Row struct{ K, V int }

// An Op is one step. It names earlier ones by their numbers, of which 0 and 1 are the inputs "a" and "b".
type Op struct {
	Kind string
	A, B int
	Side int // the op whose rows are its side input, or -1
	// A loop's rows have the loop's own number, and its body's ops follow. Its last op gives the next rows.
	Body   []Op
	Rounds int
}

// A Graph is a list of ops. Each outside a loop is written, to an output named after its number.
type Graph []Op

// Output returns the name of an op's output.
func Output(number int) string { return fmt.Sprint("o", number) }

var kinds = []string{"map", "map", "filter", "union", "aggregate", "group", "distinct", "sort", "shuffle", "top", "inner", "inner", "left", "semi", "anti", "loop", "loop"}

// Random returns the graph of a seed.
func Random(seed uint64) Graph { return ops(rand.New(rand.NewPCG(seed, 0)), 2, false) }

func ops(random *rand.Rand, before int, inLoop bool) (list []Op) {
	for count := 1 + random.IntN(6); len(list) < count; {
		n := before + len(list)
		pick := func() int { return max(random.IntN(n), random.IntN(n)) }
		op := Op{Kind: kinds[random.IntN(len(kinds))], A: pick(), B: pick(), Side: -1}
		if op.Kind == "loop" && inLoop {
			continue
		} else if op.Kind == "loop" {
			op.Body, op.Rounds = ops(random, n+1, true), 1+random.IntN(3)
		} else if random.IntN(4) == 0 {
			op.Side = pick()
		}
		list = append(list, op)
	}
	return list
}

// Input returns some rows, of which two in five have one key.
func Input(random *rand.Rand, count int) (rows []Row) {
	for range count {
		row := Row{random.IntN(40), random.IntN(50)}
		if random.IntN(5) < 2 {
			row.K = 7
		}
		rows = append(rows, row)
	}
	return rows
}

// These are the user's functions of both ways to run a graph. Each depends on its side input's value.
func mapped(r Row, side int) Row  { return Row{(r.K + r.V%2 + side) % 40, (3*r.V + side) % 101} }
func passes(r Row, side int) bool { return (r.K+r.V+side)%3 > 0 }
func keyOf(r Row, side int) int   { return (r.K + side) % 37 }
func rank(r Row, side int) int    { return (r.K+side)%41*1000 + r.V }

func paired(l Row, r *Row, side int) Row {
	if r == nil {
		return Row{l.K, 100}
	}
	return Row{(l.V + r.K) % 40, (l.V + 2*r.V + side) % 101}
}
