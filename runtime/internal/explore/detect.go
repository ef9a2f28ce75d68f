package explore

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// topSize is how many bytes from the start of a file are used to guess its format.
const topSize = 128 << 10

var formatsBySuffix = map[string]spec.InputFormat{
	".csv": spec.CSV, ".tsv": spec.CSV, ".tab": spec.CSV, ".psv": spec.CSV,
	".jsonl": spec.JSONLines, ".ndjson": spec.JSONLines, ".json": spec.JSON, ".geojson": spec.JSON,
	".parquet": spec.Parquet, ".warc": spec.WARC, ".wet": spec.WARC, ".wat": spec.WARC, ".log": spec.Lines,
}

// suffixOf returns the suffix of a name, ignoring the suffix of its compression.
func suffixOf(name string) string {
	name = strings.ToLower(blob.WithoutQuery(name))
	if filetype.OfName(name).Compressed() {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(name)
}

func formatOfName(name string) spec.InputFormat { return formatsBySuffix[suffixOf(name)] }

// detect finds the format and its dialect, as far as the user has not given them.
func (d *dataset) detect(ctx context.Context) error {
	if err := d.readTop(ctx); err != nil {
		return err
	}
	if d.Format == "" && !slices.Contains(d.setKeys, formatKey) {
		format := d.formatOfTop()
		if format == spec.Lines && slices.Contains(d.setKeys, separatorKey) {
			format = spec.CSV
		} else if format == spec.Lines || format == spec.JSONLines && d.in.Records != "" {
			format = d.in.Format // keep the format that a setting such as input.header may have implied
		}
		d.own[formatKey] = inTOML(format)
		if err := d.load(); err != nil {
			return withRemedy(err, format)
		}
	}
	switch d.in.Format {
	case spec.CSV:
		d.detectDialect()
	case spec.JSON:
		if records := recordsIn(d.top); records != "" && !d.isGiven("input.records") {
			d.own["input.records"] = inTOML(records)
		}
	}
	return d.load()
}

// readTop reads the start of the first file that can be read, preferring files with the commonest suffix.
func (d *dataset) readTop(ctx context.Context) (err error) {
	const mostTried = 8
	files := slices.DeleteFunc(slices.Clone(d.listing.Files), func(f desc.InputFile) bool { return f.Size == 0 })
	votes := map[string]int{}
	for _, f := range files {
		votes[suffixOf(f.Path)]++
	}
	slices.SortStableFunc(files, func(a, b desc.InputFile) int { return votes[suffixOf(b.Path)] - votes[suffixOf(a.Path)] })
	isDocument := func(name string) bool { return d.documentPattern(name) != "" }
	for i := range files[:min(len(files), mostTried)] {
		name, top, fault := input.Top(ctx, &files[i], d.options, topSize, isDocument)
		err = cmp.Or(err, fault)
		if len(top) > 0 {
			d.topName, d.top = name, bytes.TrimPrefix(top, []byte(textscan.UTF8Mark))
			return nil
		}
	}
	if len(files) == 0 {
		d.topName = d.listing.Files[0].Path
	}
	return err
}

// wholeLines returns the top without a last line that may be cut short.
func (d *dataset) wholeLines() []byte {
	if end := bytes.LastIndexAny(d.top, "\r\n"); len(d.top) >= topSize-len(textscan.UTF8Mark) && end > 0 {
		return d.top[:end+1]
	}
	return d.top
}

// formatOfTop goes by the content where that is clear, and otherwise by the name.
func (d *dataset) formatOfTop() spec.InputFormat {
	named := formatOfName(d.topName)
	switch {
	case filetype.Of(d.topName, d.top) == filetype.Parquet:
		return spec.Parquet
	case bytes.HasPrefix(d.top, []byte("WARC/")):
		return spec.WARC
	case named == spec.CSV:
		return named
	case isJSONLines(d.wholeLines(), named == spec.JSONLines):
		return spec.JSONLines
	case startsDocument(d.top):
		return spec.JSON
	case named == "" && d.isTable():
		return spec.CSV
	}
	return cmp.Or(named, spec.Lines)
}
