package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
)

// A Choice says how a join ran.
type Choice struct {
	Node string
	// LookedUp is the side that was looked up, or -1 if both were partitioned.
	LookedUp int
	// Bytes is the size that each side has as a table, or 0 if it was never stored. Room is what other tables left of the limit.
	Bytes [2]int64
	Room  int64
}

// joining returns a join's next stage: one that makes a table of a small side, one that
// takes the other side's stored rows past that table, or else a shuffle of both.
func (pl *Planner) joining(n *node) *candidate {
	if n.table != nil {
		port := n.port(1 - n.table.port)
		if n.waiting[port] == nil {
			return nil
		}
		return pl.mapping(n, port, func(Ref) { delete(n.waiting, port) })
	}
	choice := pl.choose(n)
	var c *candidate
	switch {
	case choice.LookedUp >= 0:
		c = pl.tabling(n, choice.LookedUp, choice.Bytes[choice.LookedUp])
	case pl.allFed(n):
		c = pl.shuffling(n)
	default:
		return nil
	}
	taken, decides := c.taken, n.kept == nil
	c.taken = func(maps Ref) {
		taken(maps)
		if decides {
			pl.Choices = slices.DeleteFunc(pl.Choices, func(old Choice) bool { return old.Node == n.Name && old.LookedUp == choice.LookedUp })
			pl.Choices = append(pl.Choices, choice)
		}
	}
	return c
}

// choose takes the smaller of the stored sides that fit. Only an inner join can look its left side up.
func (pl *Planner) choose(n *node) Choice {
	choice := Choice{Node: n.Name, LookedUp: -1, Room: pl.lookupSize}
	for _, other := range pl.nodes {
		if pl.needsTable(other) {
			choice.Room -= other.table.size
		}
	}
	for _, side := range []int{wire.Right, wire.Left} {
		if !pl.complete(n, side) || n.kept != nil {
			continue
		}
		choice.Bytes[side] = lookup.Size(pl.size(n.waiting[n.port(side)]))
		if choice.Bytes[side] <= choice.Room && (side == wire.Right || n.Join == wire.Inner) && (choice.LookedUp < 0 || choice.Bytes[side] < choice.Bytes[wire.Right]) {
			choice.LookedUp = side
		}
	}
	return choice
}

func (pl *Planner) tabling(n *node, side int, size int64) *candidate {
	port := n.port(side)
	c := &candidate{Stage: Stage{Name: n.Name + ".table", Inputs: n.waiting[port], Single: true}, source: n, inputBytes: -1}
	c.Map.Sinks = []wire.Sink{{Port: port, Kind: wire.ToTable}}
	c.taken = func(maps Ref) {
		// Rows that wait for a side input may be the same in each round, and their records not.
		constant := n.Loop != "" && n.constant[n.heldPort(side)] == nil && slices.Equal(n.waiting[port], n.constant[port])
		n.table = &table{Ref: maps, port: side, size: size, constant: constant}
		delete(n.waiting, port)
		if constant {
			delete(n.constant, port)
		}
	}
	return c
}
