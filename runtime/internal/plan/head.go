package plan

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Head is Make for the first records of each input, or with 0 for all. One task reads them, from the start of the first file.
func Head(ctx context.Context, s *spec.Spec, records int64) (*Plan, error) {
	return (&Plan{Spec: s, head: records}).make(ctx)
}

func (s *Stage) readHead(i int, records int64) {
	read := desc.Read{Input: i, Records: records}
	for f := range s.Files[i] {
		file := &s.Files[i][f]
		read.Splits = append(read.Splits, desc.Split{File: file, Length: file.Size})
	}
	if len(read.Splits) > 0 {
		s.Maps = append(s.Maps, Map{Read: read, Rank: len(s.Maps)})
	}
}
