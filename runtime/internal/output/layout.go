package output

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A FolderLayout is the folders of an output and of its named outputs, and the range of them that a job owns.
type FolderLayout struct {
	templates   map[string]template // by output name; each starts at the top of the whole output
	named       []string
	typed       bool
	emptyIsNull bool
}

// A template has a level for each folder in a path. Where a level has several placeholders, different keys can share
// a folder: under "{1}-{2}", the fields "a-b" and "c" give the same name as "a" and "b-c".
type template []level

type level struct {
	text         string
	literals     []string // the fixed texts around the placeholders
	placeholders []string
	pattern      *regexp.Regexp // matches a folder's name, with a group for each placeholder
	bounds       []bound
}

// A bound is a range, and the text around its value in a folder's name.
type bound struct {
	spec.Range
	before, after string
}

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// NewLayout returns the layout of a style. Tasks may pass an empty spec.Output, since only the commit applies its settings.
func NewLayout(s desc.OutputStyle, out spec.Output) FolderLayout {
	l := FolderLayout{templates: map[string]template{}, named: slices.Concat(s.Named, s.Reserved), typed: s.Typed, emptyIsNull: out.EmptyAsNull != nil && *out.EmptyAsNull}
	if s.Folder != "" {
		l.templates[""] = newTemplate(s.Folder, out.Ranges)
	}
	for name, text := range s.Folders {
		l.templates[name] = append(newTemplate(name, nil), newTemplate(text, out.Ranges)...)
	}
	return l
}

// newTemplate applies the ranges only if the template has a level for each of them. With the year alone, a run on
// one month would replace all twelve.
func newTemplate(text string, ranges []spec.Range) (t template) {
	for name := range strings.SplitSeq(text, "/") {
		literals := placeholder.Split(name, -1)
		quoted := make([]string, len(literals))
		for i, literal := range literals {
			quoted[i] = regexp.QuoteMeta(literal)
		}
		pattern := regexp.MustCompile("(?s)^" + strings.Join(quoted, "(.*)") + "$")
		t = append(t, level{text: name, literals: literals, placeholders: spec.Placeholders(name), pattern: pattern})
	}
	if spec.AllApply(ranges, text) {
		for _, r := range ranges {
			at, before, after := r.Level(text)
			t[at].bounds = append(t[at].bounds, bound{r, before, after})
		}
	}
	return t
}

func (t template) String() string {
	var texts []string
	for _, level := range t {
		texts = append(texts, level.text)
	}
	return path.Join(texts...)
}

func (l FolderLayout) isNamed(folder string) bool { return slices.Contains(l.named, folder) }

// OutputOf returns the named output that a folder belongs to, or "" for the main one.
func (l FolderLayout) OutputOf(folder string) string {
	if first, _, _ := strings.Cut(folder, "/"); l.isNamed(first) {
		return first
	}
	return ""
}

// spell returns a folder's name, given the value for each placeholder.
func (l FolderLayout) spell(depth int, level level, valueOf func(placeholder string) (text []byte, isNull bool)) string {
	name := []byte(level.literals[0])
	for i, placeholder := range level.placeholders {
		switch text, isNull := valueOf(placeholder); {
		case isNull:
			name = append(name, names.NullFolder...)
		case len(text)+len(name) == 0:
			name = append(name, names.EmptyFolder...)
		default:
			name = names.AppendFolderValue(name, text)
		}
		name = append(name, level.literals[i+1]...)
	}
	// The first character is escaped if the name would be hidden, would lead out of the output, or would belong to another output.
	if level.placeholders != nil && (name[0] == '.' || name[0] == '_' || depth == 0 && l.isNamed(string(name))) {
		return fmt.Sprintf("%%%02X%s", name[0], name[1:])
	}
	return string(name)
}

// ranged returns the start of a path, down to the last folder that a range applies to, and whether all ranges hold it. The start
// is empty if the path's output has no range, or if the path is too short or does not fit its template.
func (l FolderLayout) ranged(folder string) (start string, holds bool) {
	t, levels := l.templates[l.OutputOf(folder)], strings.Split(folder, "/")
	depth := len(t)
	for depth > 0 && t[depth-1].bounds == nil {
		depth--
	}
	if depth == 0 || depth > len(levels) || folder == blob.Whole {
		return "", false
	}
	if start = strings.Join(levels[:depth], "/"); !l.fits(start) {
		return "", false
	}
	for i, name := range levels[:depth] {
		if !t[i].holds(name) {
			return start, false
		}
	}
	return start, true
}

// valueIn returns the value in a folder's name, or "" for a null.
func (b bound) valueIn(name string) string {
	value, _ := names.FolderValue(strings.TrimSuffix(strings.TrimPrefix(name, b.before), b.after))
	return value
}

func (v level) holds(name string) bool {
	return !slices.ContainsFunc(v.bounds, func(b bound) bool {
		value := b.valueIn(name)
		return value == "" || !b.Holds(value)
	})
}

// CheckKind fails if a folder's value is not of its range's kind.
func (l FolderLayout) CheckKind(folder string) error {
	t, levels := l.templates[l.OutputOf(folder)], strings.Split(folder, "/")
	for i := range min(len(t), len(levels)) {
		for _, b := range t[i].bounds {
			if value := b.valueIn(levels[i]); value != "" && !b.Suits(value) {
				return fmt.Errorf("output.range.%s is from %s to %s, and the job's folders, such as %q, are spelt otherwise, so none would be written; "+
					"spell the range as they are, or give a field of time the tag layout=2006-01-02", b.Name, b.First, b.Last, folder)
			}
		}
	}
	return nil
}

// LeavesOut reports whether a folder lies outside the range of its output.
func (l FolderLayout) LeavesOut(folder string) bool {
	start, holds := l.ranged(folder)
	return start != "" && !holds
}

// fits reports whether a path starts as its output's template does.
func (l FolderLayout) fits(folder string) bool {
	t := l.templates[l.OutputOf(folder)]
	for i, name := range strings.Split(folder, "/") {
		if i >= len(t) || !t[i].pattern.MatchString(name) && !IsCutShort(name) {
			return false
		}
	}
	return true
}

var codecSuffix = regexp.MustCompile(`\.(gz|zst|lz4)$`)

// check refuses old parts that do not fit this layout and format. A reader would take them together with the new parts, and find
// rows twice or in another format.
func (l FolderLayout) check(old []blob.Entry, suffixes map[string]string) error {
	inFormat := map[string]*regexp.Regexp{}
	for output := range l.templates {
		inFormat[output] = regexp.MustCompile(`\d` + regexp.QuoteMeta(codecSuffix.ReplaceAllString(suffixes[output], "")) + "$")
	}
	for _, e := range old {
		folder, output := path.Dir(e.Name), l.OutputOf(e.Name)
		t := l.templates[output]
		switch {
		case e.Kind == blob.Folder, !strings.HasPrefix(path.Base(e.Name), "part-"), output != "" && t == nil:
			continue
		case folder == "." || strings.Count(e.Name, "/") != len(t) || !l.fits(folder):
		case inFormat[output].MatchString(codecSuffix.ReplaceAllString(e.Name, "")):
			continue
		}
		setting := fmt.Sprintf("output.folder = %q and this format", t)
		if output != "" {
			setting = fmt.Sprintf("output.folders.%s = %q and its format", output, t[1:])
		} else if t == nil {
			setting = fmt.Sprintf("the outputs %q", slices.Sorted(maps.Keys(l.templates)))
		}
		return fmt.Errorf("it holds %q, which %s would not write, and which would stay beside the new parts; "+
			"put those settings back, choose another output.path, or write it all again, with no output.range and with --overwrite --set output.replace=all", e.Name, setting)
	}
	return nil
}
