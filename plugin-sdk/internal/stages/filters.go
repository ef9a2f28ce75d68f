package stages

import "github.com/mrt/mrt/internal/lookup"

// filters caches the filters of the tables that the process's last task used, by path, since the next task usually has
// the same tables.
var filters map[string]lookup.Filter

// Prober returns a prober of one of a join's tables.
func (p *Pipeline) Prober(name string) (*lookup.Prober, error) {
	table, err := p.Table(name)
	prober := &lookup.Prober{Table: table, Room: p.Budget() / 4}
	if p.Test != nil { // tests may run in parallel, so they must not share the cache
		return prober, err
	}
	path := string(p.Work.Tables[name])
	prober.Filter = filters[path]
	p.OnRelease(func() {
		kept := map[string]lookup.Filter{}
		for _, used := range p.Work.Tables {
			kept[string(used)] = filters[string(used)]
		}
		kept[path], filters = prober.Filter, kept
	})
	return prober, err
}
