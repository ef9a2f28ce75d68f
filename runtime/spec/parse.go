package spec

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

const backslashRemedy = `in double quotes a backslash starts an escape: write a Windows path with forward slashes, and other text in 'single quotes'`

// parse turns a TOML document into a tree.
func parse(text string, from *layer) (*tomlNode, error) {
	if err := checkEncoding(text, from); err != nil {
		return nil, err
	}
	outline, err := scanOutline(text, from)
	if err != nil {
		return nil, err
	}
	var document map[string]any
	if _, err := toml.Decode(text, &document); err != nil {
		return nil, syntaxError(err, text, from)
	}
	return buildNode(document, outline, from.at(0)), nil
}

func checkEncoding(text string, from *layer) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		// A NUL suggests UTF-16, and a second byte-order mark would hide a header from the outline.
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") || number == 1 && strings.HasPrefix(line, "\uFEFF") {
			return from.at(number).errorf("not plain UTF-8 text; save the file as UTF-8")
		}
	}
	return nil
}

func syntaxError(err error, text string, from *layer) error {
	syntax, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return from.at(0).errorf("%w", err)
	}
	// The parser's line number runs one ahead when it trips on a newline; its offset does not.
	offset := min(max(syntax.Position.Start, 0), len(text))
	number := 1 + strings.Count(text[:offset], "\n")
	line := strings.Split(text, "\n")[number-1]
	at := from.at(number)
	at.key = shorten(syntax.LastKey)
	return at.errorf("invalid TOML: %s; %s", syntax.Message, syntaxRemedy(syntax.Message, line))
}

func syntaxRemedy(message, line string) string {
	switch {
	case strings.Contains(line, `\`) && (strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal") || strings.Contains(line, `\"`)):
		return backslashRemedy
	case strings.ContainsAny(line, "“”‘’„«»"):
		return `replace the smart quotes with straight ones (")`
	case strings.ContainsAny(line, "\u00A0\u200B\u202F\u3000"):
		return "the line has a non-breaking or other special space: replace it with a plain one"
	case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
		return "save the file with LF or CRLF line endings"
	case strings.Contains(message, "already"):
		return "give each key and table once"
	}
	return `write key = value, with text, sizes and durations in "quotes"`
}

// buildNode joins a parsed value to its outline. Where the outline has no line number, it uses that of at.
func buildNode(value any, outline *tomlOutline, at valueOrigin) *tomlNode {
	if outline == nil {
		outline = &tomlOutline{}
	} else {
		at.line = at.layer.at(outline.line).line
	}
	switch value := value.(type) {
	case map[string]any:
		table := newTable(at)
		for name, field := range value {
			table.fields[name] = buildNode(field, outline.fields[name], valueOrigin{at.layer, at.line, joinKey(at.key, name)})
		}
		return table
	case []map[string]any:
		return buildArray(value, outline, at)
	case []any:
		return buildArray(value, outline, at)
	}
	return &tomlNode{valueOrigin: at, scalar: value}
}

func buildArray[T any](values []T, outline *tomlOutline, at valueOrigin) *tomlNode {
	array := &tomlNode{valueOrigin: at, items: make([]*tomlNode, len(values))}
	for i, value := range values {
		var itemOutline *tomlOutline
		if i < len(outline.items) {
			itemOutline = outline.items[i]
		}
		array.items[i] = buildNode(value, itemOutline, at)
	}
	return array
}
