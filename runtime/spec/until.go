package spec

import (
	"fmt"
	"slices"
	"strings"
)

// Until returns the job that ends with the named stage, or with the named step of a pipeline, as mrt submit --until
// runs it. Its output is neither compressed nor routed into folders. A stage's records are plain text, and a step's
// rows are JSON Lines, unless --set has given output.format or the name of a single file says otherwise. A stage's name
// is checked here, and a step's name only when the job is submitted.
func (s *Spec) Until(name string) (*Spec, error) {
	cut := *s
	cut.stopsAt, cut.hadKeptFolders = name, s.Output.Replace == ReplaceFolders
	out := &cut.Output
	out.Folder, out.Replace, out.Ranges = "", "", nil
	if s.Pipeline.Plugin != "" {
		cut.endAtStep()
	} else if err := cut.endAtStage(name); err != nil {
		return nil, err
	}
	cut.sections = nil
	for _, section := range s.sections {
		if section.stage == "" || slices.ContainsFunc(cut.Stages, func(st Stage) bool { return st.Name == section.stage }) {
			section.settings = withOutput(section.settings, cut.Output)
			cut.sections = append(cut.sections, section)
		}
	}
	return &cut, nil
}

// endAtStep adjusts the output for a pipeline that stops at a step. The plugin itself drops the later steps.
func (s *Spec) endAtStep() {
	out := &s.Output
	s.stopsEarly, out.Formats, out.Folders = true, nil, nil
	format, compression := endingsOf(out.Path)
	isChosen := slices.ContainsFunc(s.Settings(), func(set Setting) bool { return set.Key == "output.format" && set.Layer == setLayer })
	if !isChosen && (!out.SingleFile || format == "") {
		out.Format, out.Separator, out.Spreadsheet = JSONRows, "\t", false
	}
	if !out.SingleFile || compression == "" {
		out.Compression, out.CompressionLevel = None, 0
	}
	out.Suffix = nil
}

// endAtStage keeps a stage and those that it depends on.
func (s *Spec) endAtStage(name string) error {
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
		return fmt.Errorf("%s: %s", s.Path, noSuchStage(name, names))
	}
	out := &s.Output
	if format, compression := endingsOf(out.Path); out.SingleFile && (formatEndings[format] != Text && format != "" || compression != "") {
		return fmt.Errorf("it writes plain text, and output.path ends in %s; choose another with --set output.path=FILE", format+compression)
	}
	s.stopsEarly = slices.ContainsFunc(s.Stages, func(st Stage) bool { return !needed[st.Name] })
	s.Stages = slices.DeleteFunc(slices.Clone(s.Stages), func(st Stage) bool { return !needed[st.Name] })
	out.Format, out.Separator, out.Compression, out.CompressionLevel = Text, "\t", None, 0
	return nil
}

// StopsAt returns the name that was given to [Spec.Until], or "" if the spec did not come from there.
func (s *Spec) StopsAt() string { return s.stopsAt }

// HadKeptFolders reports whether the spec came from [Spec.Until], and the whole job replaces only folders of its
// output. Such an output holds the folders of earlier jobs, which the shortened job must not overwrite.
func (s *Spec) HadKeptFolders() bool { return s.hadKeptFolders }

// StopsEarly reports whether [Spec.Until] may have left out some stages or steps.
func (s *Spec) StopsEarly() bool { return s.stopsEarly }

// withOutput returns a copy of settings in which the output keys that Until changes have their values from out.
func withOutput(settings []Setting, out Output) []Setting {
	values := map[string]string{
		"output.format": string(out.Format), "output.separator": out.Separator,
		"output.compression": string(out.Compression), "output.folder": out.Folder,
	}
	dropped := []string{"output.compression_level", "output.replace", "output.range", "output.formats", "output.folders"}
	settings = slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool {
		return slices.ContainsFunc(dropped, func(key string) bool { return s.Key == key || strings.HasPrefix(s.Key, key+".") })
	})
	for i, setting := range settings {
		if value, reset := values[setting.Key]; reset {
			settings[i] = Setting{Key: setting.Key, Value: quote(value), Layer: "--until"}
		}
	}
	return settings
}
