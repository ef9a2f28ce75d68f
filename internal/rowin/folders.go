package rowin

import (
	"iter"

	"github.com/mrt/mrt/internal/wire"
)

// Folders yields the name and the value of each folder, such as dt=2026-03-01, that may fill a field of a source's rows. A null is nil.
func Folders(source *wire.Source) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, f := range foldersOf(string(source.File[source.Home:])) {
			if !yield(f.name, f.value) {
				return
			}
		}
	}
}
