package main

import (
	"time"

	"github.com/mrt/mrt/plugin-sdk/flow"
)

// A visit has a field of each kind that an output can hold.
type visit struct {
	ID    int64
	Small int8
	Huge  uint64
	Share float32
	Known bool
	Name  string
	Note  *string
	Raw   []byte `mrt:"raw,optional"`
	At    time.Time
	Exact time.Time `mrt:"exact,layout=unixnano"`
	Day   time.Time `mrt:"day,layout=2006-01-02"`
	Grid  [][]int
	Place *struct{ Lat, Lon float64 }
	Carts map[string][]struct {
		Item  string
		Cents *int
	}
}

// A filedSale has its shop in the name of its folder.
type filedSale struct {
	Shop  string `mrt:"shop,folder"`
	Item  string
	Cents int
}

// A labelled row has texts for folders, of which one may be nil.
type labelled struct {
	Label string
	Note  *string
	N     int
}

// copies has the jobs that pass on rows of other types than a sale.
var copies = map[string]func(*flow.Pipeline){
	"origins":  func(p *flow.Pipeline) { flow.Write(origins(p)) },
	"sections": func(p *flow.Pipeline) { flow.Write(numbered(p)) },
	"shuffled": func(p *flow.Pipeline) { flow.Write(flow.Shuffle(numbered(p), 1)) },
	"cuts": func(p *flow.Pipeline) {
		flow.Write(flow.Filter(numbered(p), func(r *numberedItem) bool { return r.Number == 1 }))
	},
	"words":         writeWords,
	"called words":  writeWords,
	"sorted words":  sortWords,
	"counted words": countWords,
	"visits":        func(p *flow.Pipeline) { flow.Write(flow.Read[visit](p)) },
	"labels":        func(p *flow.Pipeline) { flow.Write(flow.Read[labelled](p)) },
	"mixed":         func(p *flow.Pipeline) { flow.Write(flow.Shuffle(flow.Read[labelled](p), 1)) },
	"tables":        tables,
	"file": func(p *flow.Pipeline) {
		flow.Write(flow.Map(flow.Read[sale](p), func(s *sale) (filedSale, error) { return filedSale(*s), nil }))
	},
	"unfile": func(p *flow.Pipeline) {
		flow.Write(flow.Map(flow.Read[filedSale](p), func(s *filedSale) (sale, error) { return sale(*s), nil }))
	},
}
