package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// formatKeys has the keys of an input that only some formats take.
var formatKeys = []struct {
	names   []string
	formats []InputFormat
}{
	{[]string{"header", "skip_rows", "quoting", "escape", "short_rows"}, []InputFormat{CSV}},
	{[]string{"records"}, []InputFormat{JSON}},
	{[]string{"columns"}, []InputFormat{Parquet, CSV}},
	{[]string{"null", "decimal"}, []InputFormat{CSV, JSONLines, JSON, Parquet}},
	{[]string{"record_start"}, []InputFormat{Lines, KeyValue}},
	{[]string{"delimiter"}, []InputFormat{Lines, KeyValue, JSONLines}},
	{[]string{"unfinished_line"}, []InputFormat{Lines, KeyValue, CSV, JSONLines}},
	{[]string{"encoding"}, []InputFormat{Lines, KeyValue, CSV, JSONLines, JSON}},
	{[]string{"decoder"}, []InputFormat{Lines, KeyValue, CSV, JSONLines, JSON, Parquet, WARC, Bytes}},
	{[]string{"unpack"}, []InputFormat{Bytes}},
}

// finishFormat applies the rules between the keys that say how an input's files are read.
func finishFormat(input *tomlNode) error {
	format := input.get("format")
	kind := cmp.Or(InputFormat(format.word()), Lines)
	for _, keys := range formatKeys {
		why := "does not go with the format " + quote(string(kind))
		if len(keys.formats) == 1 {
			why = "is for format = " + quote(string(keys.formats[0])) + " only"
		}
		if slices.Contains(keys.formats, kind) {
			continue
		}
		if err := forbid(input, format, why, keys.names...); err != nil {
			return err
		}
	}
	if kind == Bytes {
		if err := forbid(input, format, `does not go with the format "bytes", whose files are never split`, "split_lines"); err != nil {
			return err
		}
	}
	if start := input.given("record_start"); start != nil {
		if err := forbid(input, start, "does not go with record_start, which joins lines", "delimiter"); err != nil {
			return err
		}
	}
	if n := input.get("separator"); n != nil && kind == CSV && (strings.ContainsAny(n.word(), "\"\r\n") || len(n.word()) > 1 && strings.Contains(n.word(), `\`)) {
		return n.mismatch(`text without a quote, a backslash or a line end, such as ";" or "||"; a backslash is no escape in --set or in 'single quotes'`)
	}
	if err := finishColumns(input, kind); err != nil {
		return err
	}
	decoder := input.given("decoder")
	if decoder == nil {
		return forbid(input, input.get("decoder"), "is for input.decoder, which is not set", "decoder_dir")
	}
	input.dropIfOlder("decoder_dir", decoder)
	if input.get("decoder_dir") == nil {
		input.imply("decoder_dir", decoder.layer.dir, decoder.valueOrigin)
	}
	return nil
}

// Unpacks reports whether the input's files are decompressed, and its archives opened. That is so unless input.unpack
// is false.
func (in Input) Unpacks() bool { return in.Unpack == nil || *in.Unpack }

// finishColumns makes input.columns imply that a CSV file has no header.
func finishColumns(input *tomlNode, kind InputFormat) error {
	columns := input.given("columns")
	if columns == nil || kind != CSV {
		return nil
	}
	if header := input.given("header"); header != nil && header.scalar != false {
		return header.errorf("does not go with columns, which names those of a file with no header; to replace a header's names, remove this and set skip_rows = 1")
	}
	input.imply("header", "false", columns.valueOrigin)
	input.fields["header"].scalar = false
	return nil
}

func words(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		const wanted = `an array of words in quotes, such as ["NULL", "-", "-999"]`
		if n.items == nil {
			return "", n.mismatch(wanted)
		}
		for _, item := range n.items {
			word, isText := item.scalar.(string)
			if !isText {
				return "", n.mismatch(wanted)
			}
			*field = append(*field, word)
		}
		return quoteAll(*field), nil
	}
}

func optionalBoolean(field **bool) valueParser {
	return func(n *tomlNode) (string, error) {
		*field = new(bool)
		return boolean(*field)(n)
	}
}

func columnNames(field *[]string) valueParser {
	return func(n *tomlNode) (string, error) {
		for _, item := range n.items {
			*field = append(*field, item.word())
		}
		if len(*field) == 0 || slices.Contains(*field, "") {
			return "", n.mismatch(`an array of columns' names, such as ["time", "request.route"]`)
		}
		return quoteAll(*field), nil
	}
}

func regularExpression(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		if _, err := regexp.Compile(n.word()); err != nil {
			return "", n.errorf("%w; it must be a regular expression in Go's syntax, best in 'single quotes'", err)
		}
		return anyText(field)(n)
	}
}

// encodingName reads the name of an encoding. It leaves the field empty for UTF-8, which needs no decoding.
func encodingName(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		encoding, _ := htmlindex.Get(n.word())
		name, err := htmlindex.Name(encoding)
		if err != nil || name == "replacement" {
			return "", n.mismatch(`the name of an encoding, such as "windows-1252", "shift_jis" or "utf-16le"; for one that browsers lack, set input.decoder to iconv`)
		}
		if name != "utf-8" {
			*field = name
		}
		return quote(name), nil
	}
}
