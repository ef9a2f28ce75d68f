package spec

import (
	"path"
	"slices"
	"strings"
)

// The format and the compression that the ending of a single file's name implies. An empty value is one that mrt does
// not write.
var (
	formatEndings = map[string]OutputFormat{
		".csv": CSVRows, ".jsonl": JSONRows, ".ndjson": JSONRows, ".json": JSONRows, ".parquet": ParquetRows, ".pq": ParquetRows, ".tsv": Text,
		".xlsx": "", ".avro": "", ".orc": "", ".arrow": "", ".feather": "", ".tar": "", ".tgz": "",
	}
	compressionEndings = map[string]Compression{".gz": Gzip, ".gzip": Gzip, ".zst": Zstd, ".zstd": Zstd, ".lz4": LZ4, ".bz2": "", ".xz": "", ".zip": "", ".br": "", ".7z": ""}
)

// endingsOf returns the endings of a file's name that stand for a format and for a compression, where it has them.
func endingsOf(file string) (format, compression string) {
	name := strings.ToLower(path.Base(file))
	if _, known := compressionEndings[path.Ext(name)]; known {
		compression = path.Ext(name)
	}
	ending := path.Ext(strings.TrimSuffix(name, compression))
	if _, known := formatEndings[ending]; known {
		format = ending
	}
	return format, compression
}

// followName lets the name of a single output file choose the format and the compression, and refuses a name that
// contradicts the spec. LineAdvice is empty for a pipeline. Otherwise it is the advice of adviseOnLines.
func followName(out *tomlNode, lineAdvice string) error {
	file := out.get("path")
	if single := out.get("single_file"); single == nil || single.scalar != true {
		return nil
	}
	formatEnding, compressionEnding := endingsOf(file.word())
	format, compression := formatEndings[formatEnding], compressionEndings[compressionEnding]
	if formatEnding == "" && compressionEnding == "" {
		return nil
	}
	switch {
	case formatEnding != "" && format == "", compressionEnding != "" && compression == "":
		return file.errorf("ends in %s, which mrt does not write; choose a name that ends in .csv, .jsonl, .parquet or .tsv, with .gz, .zst or .lz4 to compress it", formatEnding+compressionEnding)
	case compression != "" && (format == ParquetRows || out.word("format") == string(ParquetRows)):
		return file.errorf("ends in %s, but Parquet compresses its own pages; end it in .parquet, and set output.compression", formatEnding+compressionEnding)
	case format == ParquetRows && lineAdvice != "":
		return file.errorf("ends in .parquet, which needs the typed rows of pipeline.plugin; choose another name")
	}
	// The site file's defaults are for all jobs, so the file's name overrides them.
	for key, named := range map[string]bool{"format": format != "", "compression": format != ParquetRows} {
		if n := out.get(key); named && n != nil && n.layer.rank == siteRank {
			delete(out.fields, key)
		}
	}
	switch given := out.get("compression"); {
	case given == nil && compression != "":
		out.imply("compression", string(compression), file.valueOrigin)
	case given == nil, format == ParquetRows, compression == "" && given.word() == string(None):
	case given.word() != string(compression):
		return given.errorf("is %q, and output.path ends in %s (%s); make them agree, or leave this out", given.word(), formatEnding+compressionEnding, file.place())
	}
	return followFormat(out, formatEnding, lineAdvice)
}

func followFormat(out *tomlNode, ending, lineAdvice string) error {
	file, given, format := out.get("path"), out.get("format"), formatEndings[ending]
	separator := out.get("separator").word()
	// Text and CSV differ only in quotes and a header, so either is accepted if the separator is the one that the name
	// implies.
	isDelimited := slices.Contains([]string{string(Text), string(CSVRows)}, given.word()) &&
		(format == Text && separator == "\t" || format == CSVRows && separator != "" && separator != "\t")
	switch {
	case format == "":
	case lineAdvice != "" && (given == nil || given.word() == string(Text)) && format != Text && (out.get("separator") == nil || separator == "\t"):
		return file.errorf("ends in %s, and each line would be a key, a tab and a value; choose another name or output.separator, or set output.format: %s", ending, lineAdvice)
	case lineAdvice != "":
	case given == nil:
		out.imply("format", string(format), file.valueOrigin)
	case given.word() != string(format) && !isDelimited:
		return given.errorf("is %q, and output.path ends in %s (%s); make them agree, or leave this out", given.word(), ending, file.place())
	}
	return nil
}

// adviseOnLines says which output.format writes the lines that the last stage makes unchanged.
func adviseOnLines(last Stage) string {
	role := last.Reduce
	if !role.External() && role.Builtin == "" {
		role = last.Inputs[0].Map
	}
	switch {
	case role.Builtin != "", last.Combine.Builtin != "" && !last.Reduce.External():
		return `use "text", with output.separator between each key and its result`
	case role.Plugin != "":
		return `use "values" if the plugin emits each whole line as a value, or "keys" if as a key`
	}
	return `use "keys" if no line has a tab, since such a line is all key, and otherwise "text"`
}
