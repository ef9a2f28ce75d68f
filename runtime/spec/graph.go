package spec

import (
	"fmt"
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

// Until returns the job that ends with the named stage: that stage and those it depends on,
// with the output as plain text that is neither compressed nor routed into folders.
func (s *Spec) Until(name string) (*Spec, error) {
	if s.Pipeline.Plugin != "" {
		return nil, fmt.Errorf("%s: what a pipeline's stages pass on is not text; to see a step's rows, give them to flow.Write", s.Path)
	}
	var names []string
	needed := map[string]bool{name: true}
	for _, st := range slices.Backward(s.Stages) {
		names = slices.Insert(names, 0, st.Name)
		for _, in := range st.Inputs {
			needed[in.Stage] = needed[in.Stage] || needed[st.Name]
		}
		for _, side := range st.SideStages {
			needed[side.Stage] = needed[side.Stage] || needed[st.Name]
		}
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("%s: %s", s.Path, noSuchStage(name, names))
	}
	if format, compression := endingsOf(s.Output.Path); s.Output.SingleFile && (formatEndings[format] != Text && format != "" || compression != "") {
		return nil, fmt.Errorf("it writes plain text, and output.path ends in %s; choose another with --set output.path=FILE", format+compression)
	}
	cut := *s
	cut.stopsEarly = slices.ContainsFunc(s.Stages, func(st Stage) bool { return !needed[st.Name] })
	cut.Stages = slices.DeleteFunc(slices.Clone(s.Stages), func(st Stage) bool { return !needed[st.Name] })
	cut.Output.Format, cut.Output.Separator, cut.Output.Compression, cut.Output.Folder = Text, "\t", None, ""
	cut.Output.CompressionLevel, cut.Output.Replace = 0, ""
	cut.sections = nil
	for _, section := range s.sections {
		if section.stage == "" || needed[section.stage] {
			section.settings = withOutput(section.settings, cut.Output)
			cut.sections = append(cut.sections, section)
		}
	}
	return &cut, nil
}

// StopsEarly reports whether [Spec.Until] has left out some stages.
func (s *Spec) StopsEarly() bool { return s.stopsEarly }

// withOutput returns settings with the values that Until changes taken from out.
func withOutput(settings []Setting, out Output) []Setting {
	values := map[string]string{
		"output.format": string(out.Format), "output.separator": out.Separator,
		"output.compression": string(out.Compression), "output.folder": out.Folder,
	}
	settings = slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return s.Key == "output.compression_level" || s.Key == "output.replace" })
	for i, setting := range settings {
		if value, reset := values[setting.Key]; reset {
			settings[i] = Setting{Key: setting.Key, Value: quote(value), Layer: "--until"}
		}
	}
	return settings
}
