package wire

import "bytes"

// A FieldCutter takes the fields off a CSV row, one by one and without their quotes.
type FieldCutter struct {
	rest      []byte
	separator byte
	more      bool
	unquoted  []byte // holds the row's fields that had doubled quotes
}

// Reset starts on a new row. The fields of the previous row are no longer valid.
func (c *FieldCutter) Reset(row []byte, separator byte) {
	c.rest, c.separator, c.more, c.unquoted = row, separator, true, c.unquoted[:0]
}

// More reports whether a field is left. An empty row has one.
func (c *FieldCutter) More() bool { return c.more }

// Next returns the next field.
func (c *FieldCutter) Next() []byte {
	var field []byte
	rest := c.rest
	quoted := len(rest) > 0 && rest[0] == '"'
	if quoted {
		field, rest = c.unquote(rest[1:])
	}
	end := bytes.IndexByte(rest, c.separator)
	c.more = end >= 0
	if c.more {
		c.rest = rest[end+1:]
	} else {
		end = len(rest)
	}
	if !quoted {
		field = rest[:end]
	}
	return field[:len(field):len(field)]
}

// AppendUpTo appends fields until there are n of them, or no more.
func (c *FieldCutter) AppendUpTo(fields [][]byte, n int) [][]byte {
	rest := c.rest
	for len(fields) < n && c.more {
		if end := bytes.IndexByte(rest, c.separator); end >= 0 && rest[0] != '"' {
			fields, rest = append(fields, rest[:end:end]), rest[end+1:]
			continue
		}
		c.rest = rest
		fields = append(fields, c.Next())
		rest = c.rest
	}
	c.rest = rest
	return fields
}

// unquote reads a quoted field, given the text after its opening quote.
func (c *FieldCutter) unquote(text []byte) (field, rest []byte) {
	start := len(c.unquoted)
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return text, nil
		}
		rest = text[i+1:]
		switch {
		case len(rest) > 0 && rest[0] == '"':
			c.unquoted, text = append(c.unquoted, text[:i+1]...), rest[1:]
		case len(c.unquoted) == start:
			return text[:i], rest
		default:
			c.unquoted = append(c.unquoted, text[:i]...)
			return c.unquoted[start:], rest
		}
	}
}
