package plan

import (
	"context"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Head lists a job's input and plans its first stages. If records is not 0, the job is a trial, in which one task for
// each input reads that many records from its start. If stdin is nil, the plan takes standard input to be empty.
func Head(ctx context.Context, s *spec.Spec, graph *wire.Pipeline, records int64, stdin *desc.InputFile) (*Plan, error) {
	return (&Plan{Spec: s, Graph: graph, firstRecords: records, stdin: stdin}).make(ctx)
}

func (s *Stage) readFirstRecords(i int, records int64) {
	read := desc.Read{Input: i, Records: records}
	for f := range s.Files[i] {
		file := &s.Files[i][f]
		read.Splits = append(read.Splits, desc.Split{File: file, Length: file.Size})
	}
	if len(read.Splits) > 0 {
		s.Maps = append(s.Maps, Map{Read: read, Rank: len(s.Maps)})
	}
}
