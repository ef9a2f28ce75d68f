package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Replacement is a value of output.replace. It says what a job replaces in an output that exists.
type Replacement string

// The values of output.replace.
const (
	ReplaceAll     Replacement = "all"     // the whole output, and only with --overwrite
	ReplaceFolders Replacement = "folders" // only the folders that the job writes, or those in output.range
)

// outputPath reads output.path. It leaves "-" as it is, for standard output, unless an earlier job has written a
// directory of that name.
func outputPath(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if path := strings.TrimRight(n.word(), "/"); isObject(path) && strings.Count(path, "//") > 1 {
			return "", n.errorf("has two slashes in a row, which not every store keeps apart from one; remove one")
		}
		if n.word() != StandardStream || exists(n.layer.resolve(StandardStream+"/_SUCCESS")) {
			return dataLocation(field)(n)
		}
		return anyText(field)(n)
	}
}

var suffixSyntax = regexp.MustCompile(`^(\.[A-Za-z0-9_-]{1,20}){0,3}$`)

func partSuffix(field **string) valueParser {
	return func(n *tomlNode) (string, error) {
		if text, ok := n.text(); !ok || !suffixSyntax.MatchString(text) {
			return "", n.mismatch(`a dot and some letters or digits, such as ".tsv"; or "" for none`)
		}
		*field = new(string)
		return anyText(*field)(n)
	}
}

// IsJoined reports whether the commit makes the output's files by joining pieces that several tasks wrote. That is so
// with output.single_file, output.part_size or output.part_rows.
func (out *Output) IsJoined() bool { return out.SingleFile || out.PartSize > 0 || out.PartRows > 0 }

// formats returns the formats of all the outputs.
func (out *Output) formats() []OutputFormat {
	return append(slices.Collect(maps.Values(out.Formats)), out.Format)
}

// hasSeparator reports whether the main format puts a separator between fields. If not, output.separator has no
// default, so that a resolved spec has the key only if the user gave it.
func (out *Output) hasSeparator() bool { return out.Format != JSONRows && out.Format != ParquetRows }

// settleSeparator gives output.separator to the named outputs if the main format has no use for it.
func settleSeparator(out *Output, given *tomlNode) error {
	switch {
	case out.hasSeparator():
	case given == nil:
		out.Separator = "\t" // it is unused, but data keys hold it
	default:
		out.SharesSeparator = true
		if slices.Contains(out.formats(), CSVRows) {
			return checkCSVSeparator(given)
		}
	}
	return nil
}

// settleOutput checks the keys of a decoded output against each other. Table is the output's table, from which errors
// take their file and line.
func settleOutput(out *Output, table *tomlNode, typed bool) error {
	refuse := func(key, problem string) error { return table.get(key).errorf("%s", problem) }
	out.SingleFile = out.SingleFile || out.Path == StandardStream
	if slices.Contains(out.formats(), ParquetRows) {
		out.PageCompression, out.Compression = cmp.Or(out.Compression, Zstd), cmp.Or(out.Compression, None)
	}
	most := map[Compression]int{Gzip: 9, Zstd: 22, LZ4: 9}[cmp.Or(out.PageCompression, out.Compression)]
	for _, key := range []string{"named", "folder", "folders", "part_size", "part_rows"} {
		if n := table.given(key); out.SingleFile && n != nil && (key != "named" || len(out.Named) > 0) {
			return n.errorf("makes several files, and the output is to be one; remove it, or output.single_file or the path %q", StandardStream)
		}
	}
	switch {
	case out.PartRows > 0 && out.PartSize > 0:
		return refuse("part_rows", "says where a part ends, and so does output.part_size; remove one of them")
	case out.Compression == Snappy && slices.ContainsFunc(out.formats(), func(f OutputFormat) bool { return f != ParquetRows }):
		return refuse("compression", `is "snappy", which is for the pages of Parquet only; use "lz4", "zstd" or "gzip"`)
	case out.CompressionLevel > 0 && most == 0:
		return refuse("compression_level", `needs output.compression to be "gzip", "zstd" or "lz4"`)
	case out.CompressionLevel > most:
		return table.get("compression_level").mismatch(fmt.Sprintf("a level from 1 to %d", most))
	case out.Spreadsheet && !slices.Contains(out.formats(), CSVRows):
		return refuse("spreadsheet", `is for a pipeline's output.format = "csv"; remove it`)
	}
	return cmp.Or(settleSeparator(out, table.get("separator")), settleFolders(out, table, typed))
}
