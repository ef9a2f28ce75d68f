package task

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/spec"
)

// A partWriter writes the part files of the job's output, and adds them to the result.
type partWriter struct {
	*attempt
	layout output.FolderLayout
	// headings has, by node, the columns of those outputs for which an earlier stage had to find them in the rows.
	headings map[string]*wire.Heading
}

// newPartWriter reads the headings from the lookup tables that hold them, whose paths are given by node.
func newPartWriter(a *attempt, tablePaths map[string]string) (*partWriter, error) {
	p := &partWriter{attempt: a, layout: output.NewLayout(a.Output, spec.Output{}), headings: map[string]*wire.Heading{}}
	for _, sink := range a.Segment.Sinks {
		if sink.Kind != wire.ToPart {
			continue
		}
		path := tablePaths[a.Code.Pipeline.Node(sink.Node).ColumnsFrom]
		if path == "" {
			continue
		}
		table, err := a.files.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if p.headings[sink.Node], err = lookup.Heading(table); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *partWriter) rowsOf(n *wire.Node) output.RowFormat {
	return output.RowsOf(n, p.Code.Formats, p.headings[n.Name])
}

// isRouted reports whether a template chooses a folder for each of a sink's records.
func (p *partWriter) isRouted(sink wire.Sink) bool {
	return sink.Kind == wire.ToPart && p.Output.TemplateOf(p.Code.Pipeline.Node(sink.Node).Output) != ""
}

func (p *partWriter) openPart(name, folder string, rows output.RowFormat) (destination, error) {
	w := output.NewWriter(p.files, p.Output, rows, p.meter)
	p.onClose(w.Release)
	return destination{w.Write, func() (int64, error) { return p.finishPart(w, folder) }}, w.Begin(filepath.Join(p.Dir, name))
}

func (p *partWriter) finishPart(w *output.Writer, folder string) (records int64, err error) {
	files, err := w.Finish()
	for _, f := range files {
		name := strings.Clone(filepath.Base(f.Path)) // a substring would keep the whole path of every part alive in the driver
		p.result.Files = append(p.result.Files, desc.ResultFile{
			Kind: desc.PartFile, Name: name, Folder: folder, Size: f.Size, Records: f.Records, Sum: uint64(f.CRC), Head: w.FoundHead(),
		})
		records += f.Records
		if !slices.Contains(p.Output.Named, p.layout.OutputOf(folder)) {
			p.count(wire.BytesWritten, f.Size-f.Index)
		}
	}
	return records, err
}
