package spec

import (
	"slices"
	"strings"
)

// sortStages puts each stage after those it reads, and otherwise keeps the order in which they were written.
func sortStages(written []*resolvedStage) (sorted []*resolvedStage, err error) {
	names := make([]string, len(written))
	for i, st := range written {
		names[i] = st.Name
	}
	read := map[string]bool{}
	var visit func(st *resolvedStage, readers []string) error
	visit = func(st *resolvedStage, readers []string) error {
		if slices.Contains(sorted, st) {
			return nil
		}
		readers = append(readers, st.Name)
		for _, source := range st.reads {
			name := source.word()
			at := slices.Index(names, name)
			if at < 0 {
				return source.errorf("%s", noSuchStage(name, names))
			}
			if start := slices.Index(readers, name); start >= 0 {
				return source.errorf("makes a cycle: %s reads %s; let one of them read something else", strings.Join(readers[start:], " reads "), name)
			}
			if err := visit(written[at], readers); err != nil {
				return err
			}
			read[name] = true
		}
		sorted = append(sorted, st)
		return nil
	}
	for _, st := range written {
		if err := visit(st, nil); err != nil {
			return nil, err
		}
	}
	last := sorted[len(sorted)-1]
	for _, st := range sorted {
		if !read[st.Name] && st != last {
			return nil, st.named.errorf("no stage reads %q or %q, and only one can write the output; name the other in an input.stage, or remove it", st.Name, last.Name)
		}
	}
	return sorted, nil
}
