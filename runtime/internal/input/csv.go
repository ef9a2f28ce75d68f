package input

import (
	"context"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

// Align tells each split of a CSV file where its first row begins.
func Align(ctx context.Context, splits []*Split, o Options, workers int) error { panic("unwritten") }

// Table describes the open split's rows, or is nil unless they are CSV.
func (r *Reader) Table() *wire.Table { return nil }
