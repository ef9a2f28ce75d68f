package wire_test

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

func TestPick(t *testing.T) {
	d := wire.PluginDescription{Jobs: []wire.Job{
		{Name: "a", Roles: []wire.Role{wire.Map, wire.Reduce}},
		{Name: "", Roles: []wire.Role{wire.Map}},
		{Name: "b", Roles: []wire.Role{wire.Map, wire.Reduce, wire.Combine}},
		{Name: "b", Roles: []wire.Role{wire.Map}},
	}}
	for _, c := range []struct {
		role    wire.Role
		entry   string
		want    int
		refusal string
	}{
		{role: wire.Map, entry: "a", want: 0},
		{role: wire.Map, want: 1},
		{role: wire.Combine, want: 2},
		{role: wire.Reduce, entry: "b", want: 2},
		{role: wire.Partition, refusal: "lacks the partition role: set Partitioner"},
		{role: wire.Map, entry: "b", refusal: `2 of its jobs are named "b"`},
		{role: wire.Combine, entry: "a", refusal: `no job "a" with a Combiner: set entry to one of "b"`},
		{role: wire.Reduce, refusal: `set entry to one of "a", "b"`},
	} {
		got, err := d.Pick(c.role, c.entry)
		if got != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %d, %v; want %+v", got, err, c)
		}
	}
}
