package parquet

import "github.com/mrt/mrt/runtime/internal/arrowschema"

// markDurations marks the leaves that Arrow's schema calls durations. Like Arrow's own reader, it ignores a schema
// that does not match the file's.
func (f *footer) markDurations(root *schemaNode) {
	for _, entry := range f.Metadata {
		if entry.Key != arrowschema.Key {
			continue
		}
		scales, err := arrowschema.Durations(entry.Value)
		leaves := root.leaves(nil)
		for i := 0; err == nil && len(scales) == len(leaves) && i < len(leaves); i++ {
			if scales[i] != arrowschema.NoDuration {
				leaves[i].duration = &scales[i]
			}
		}
	}
}

func (n *schemaNode) leaves(before []*schemaNode) []*schemaNode {
	if n.column >= 0 {
		return append(before, n)
	}
	for _, child := range n.children {
		before = child.leaves(before)
	}
	return before
}
