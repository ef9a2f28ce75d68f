package driver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// piecesInPart is how many pieces make one part of output.part_size or output.part_rows. A part's size is then right to
// within one piece, and under part_rows the commit decodes only about one piece of each part.
const piecesInPart = 8

// styleOf returns how tasks write their parts.
func styleOf(job *spec.Spec, described *wire.Pipeline) desc.OutputStyle {
	out := job.Output
	s := desc.OutputStyle{
		Format: out.Format, Separator: out.Separator, Compression: out.Compression, Named: out.Named, Folder: out.Folder, Folders: out.Folders, Reserved: namedWrites(described),
		Level: out.CompressionLevel, PageCompression: out.PageCompression, Joined: out.IsJoined(),
		PieceSize: out.PartSize / piecesInPart, PieceRows: int64(out.PartRows+piecesInPart-1) / piecesInPart,
	}
	if job.Pipeline.Plugin != "" {
		s.Format, s.Typed = spec.Values, true // a pipeline formats its own lines
	}
	return s
}

// namedWrites lists the names of the outputs that the graph writes, apart from the main one.
func namedWrites(described *wire.Pipeline) (names []string) {
	for _, n := range described.Nodes {
		if n.Kind == wire.Write && n.Output != "" && n.Output != wire.NoOutput {
			names = append(names, n.Output)
		}
	}
	return names
}

// checkOutputs refuses a pipeline whose outputs do not fit the spec's.
func checkOutputs(out spec.Output, described *wire.Pipeline) error {
	named := namedWrites(described)
	first, _, _ := strings.Cut(out.Folder, "/")
	writesMain := slices.ContainsFunc(described.Nodes, func(n wire.Node) bool { return n.Kind == wire.Write && n.Output == "" })
	for _, name := range slices.Sorted(maps.Keys(out.Folders)) {
		if !slices.Contains(named, name) && !slices.Contains(out.Named, name) {
			return fmt.Errorf("output.folders has %q, and no step writes that: spell it as flow.WriteTo does", name)
		}
	}
	switch {
	case out.Replace == spec.ReplaceFolders && out.Folder == "" && writesMain:
		return errors.New(`the job replaces only folders, and the rows of flow.Write have none: set output.folder, such as "day={day}"`)
	case out.SingleFile && len(named) > 0:
		return fmt.Errorf("the output is a single file, and the pipeline also writes %q: give output.path a directory, without output.single_file", named[0])
	case slices.Contains(named, first):
		return fmt.Errorf("output.folder starts with %q, which flow.WriteTo writes: rename one of them", first)
	case out.Folder != "" && !writesMain:
		return errors.New("output.folder routes the rows of flow.Write, and the pipeline has only named outputs: give those output.folders.NAME")
	}
	return nil
}

// onThisMachine returns a copy of a spec that uses no cluster and no runtime.scratch.
func onThisMachine(s *spec.Spec) *spec.Spec {
	own := *s
	own.Runtime.Executor, own.Runtime.Scratch = spec.OnThisMachine, ""
	return &own
}

// asText returns a copy of a spec for a trial. The copy runs on this machine, and writes uncompressed text that a
// person can read.
func asText(s *spec.Spec) *spec.Spec {
	own := onThisMachine(s)
	out := &own.Output
	out.Compression, out.CompressionLevel, out.Replace, out.Ranges = spec.None, 0, "", nil
	out.SingleFile, out.PartSize, out.PartRows = false, 0, 0
	if out.Format == spec.ParquetRows {
		out.Format = spec.JSONRows
	}
	out.Formats = maps.Clone(out.Formats)
	for name, format := range out.Formats {
		if format == spec.ParquetRows {
			out.Formats[name] = spec.JSONRows
		}
	}
	return own
}
