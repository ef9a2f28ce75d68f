package task

import (
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/output"
)

// readHeadings loads those of the task's outputs whose columns an earlier stage has found in the rows.
func (a *attempt) readHeadings() error {
	a.headings = map[string]*wire.Heading{}
	for _, sink := range a.Segment.Sinks {
		if sink.Kind != wire.ToPart {
			continue
		}
		path := a.tablePaths[a.Code.Pipeline.Node(sink.Node).ColumnsFrom]
		if path == "" {
			continue
		}
		table, err := a.files.ReadFile(path)
		if err != nil {
			return err
		}
		if a.headings[sink.Node], err = lookup.Heading(table); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) rowsOf(n *wire.Node) output.Rows {
	return output.RowsOf(n, a.Code.Formats, a.headings[n.Name])
}
