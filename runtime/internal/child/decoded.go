package child

import (
	"sync/atomic"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// RowsDecoded returns how many rows a plugin has decoded in this run. Call it after Sync.
func RowsDecoded(process Process) int64 {
	return atomic.LoadInt64(&process.(*pluginProcess).mapping.Activity().Decoded)
}

// isDecoding reports whether a failure happened in the function that decodes a file, which is the first step of the run.
func (p *pluginProcess) isDecoding(f *desc.Failure, step int) bool {
	return f.Record != nil && f.Record.Source.Decoded && f.Step != "" && p.config.Steps[step-1].Name == p.config.Entry
}
