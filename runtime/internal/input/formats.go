package input

import (
	"cmp"

	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/internal/format/binary"
	"github.com/mrt/mrt/runtime/internal/format/csv"
	"github.com/mrt/mrt/runtime/internal/format/jsondoc"
	"github.com/mrt/mrt/runtime/internal/format/jsonl"
	"github.com/mrt/mrt/runtime/internal/format/lines"
	"github.com/mrt/mrt/runtime/internal/format/parquet"
	"github.com/mrt/mrt/runtime/internal/format/paths"
	"github.com/mrt/mrt/runtime/internal/format/warc"
	"github.com/mrt/mrt/runtime/spec"
)

var formats = map[spec.InputFormat]format.Format{
	spec.Lines:     lines.Format{},
	spec.KeyValue:  lines.Format{Keyed: true},
	spec.CSV:       csv.Format{},
	spec.JSONLines: jsonl.Format{},
	spec.JSON:      jsondoc.Format{},
	spec.Parquet:   parquet.Format{},
	spec.WARC:      warc.Format{},
	spec.Bytes:     binary.Format{},
	spec.Files:     paths.Format{},
}

func formatOf(name spec.InputFormat) format.Format { return formats[cmp.Or(name, spec.Lines)] }

// TraitsOf returns what planning needs to know of a format.
func TraitsOf(name spec.InputFormat) format.Traits { return formatOf(name).Traits() }
