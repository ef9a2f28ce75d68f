package rest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// The functions in this file add a value to a column whose type a survey has chosen, so the value fits unless it is out of range.

func (c *converter) addJSON(t *column.Type, out *column.Vector, value []byte) (err error) {
	switch {
	case value == nil || value[0] == 'n':
		t.AddNull(out)
	case t.Kind == column.JSON:
		out.Bytes = append(out.Bytes, value...)
		out.EndText()
	case t.Kind == column.Struct:
		members := make([][]byte, len(t.Parts))
		c.walker.items(value, func(name, item []byte) {
			members[slices.IndexFunc(t.Parts, func(part column.Type) bool { return part.Name == string(name) })] = item
		})
		for i, member := range members {
			err = cmp.Or(err, c.addJSON(&t.Parts[i], &out.Parts[i], member))
		}
		out.Len++
	case len(t.Parts) > 0:
		last := len(t.Parts) - 1
		c.walker.items(value, func(name, item []byte) {
			if t.Kind == column.Map {
				err = cmp.Or(err, c.addText(&t.Parts[0], &out.Parts[0], name))
			}
			err = cmp.Or(err, c.addJSON(&t.Parts[last], &out.Parts[last], item))
		})
		out.EndItems()
	case t.Kind == column.Bytes:
		out.Bytes, err = base64.StdEncoding.AppendDecode(out.Bytes, bytes.Trim(value, `"`))
		out.EndText()
	default:
		c.text = unquote(c.text[:0], value)
		err = c.addText(t, out, c.text)
	}
	return err
}

func (c *converter) addText(t *column.Type, out *column.Vector, value []byte) error {
	var word uint64
	fits := true
	switch text := spelling.View(value); {
	case t.IsDecimal():
		c.number.Parse(text)
		digits, _ := c.number.Scaled(t.Scale)
		t.AddDecimal(out, digits)
		return nil
	case t.IsTime():
		return addTime(t, out, text)
	case !t.HasWords():
		out.Bytes = append(out.Bytes, value...)
		out.EndText()
		return nil
	case t.Kind == column.Bool:
		word = map[byte]uint64{'t': 1, 'T': 1}[text[0]]
	case t.Meaning == column.Duration:
		d, err := spelling.Duration(text)
		word, fits = uint64(int64(d)/int64(math.Pow10(9-t.Scale))), err == nil
	case t.Kind == column.Int:
		n, err := strconv.ParseInt(text, 10, 64)
		word, fits = uint64(n), err == nil
	case t.Kind == column.Uint:
		n, err := strconv.ParseUint(text, 10, 64)
		word, fits = n, err == nil
	default:
		f, err := strconv.ParseFloat(text, 64)
		word, fits = math.Float64bits(f), err == nil
	}
	out.AddWord(word)
	if !fits {
		return errRange(t, string(value))
	}
	return nil
}

func addTime(t *column.Type, out *column.Vector, text string) error {
	moment, err := spelling.Time(text)
	count, _, fits := spelling.Units[t.Scale/3].Count(moment.Time)
	switch {
	case err != nil || !fits:
		return errRange(t, text)
	case t.Scale < 9 && moment.Nanosecond()%1000 != 0:
		return errNanoseconds
	case t.Kind == column.Date:
		out.AddWord(uint64(count / column.SecondsPerDay))
	case t.Kind == column.WideTime:
		out.AddWideTime(moment.Unix(), moment.Nanosecond())
	default:
		out.AddWord(uint64(count))
	}
	return nil
}

var errNanoseconds = errors.New("a time in the rest of the row has nanoseconds, and its column would be written in microseconds: " +
	"name that column in a field of the row, and write it with layout=unixnano")

// hasNanoseconds reports whether a value holds a WideTime that Parquet's microseconds would cut short.
func hasNanoseconds(t *column.Type, body []byte) bool {
	if t.Kind == column.WideTime && body != nil {
		return binary.LittleEndian.Uint32(body[8:])%1000 != 0
	}
	for i := 0; len(t.Parts) > 0 && len(body) > 0; i = (i + 1) % len(t.Parts) {
		var part []byte
		if part, body = column.CutValue(body); hasNanoseconds(&t.Parts[i], part) {
			return true
		}
	}
	return false
}

func errRange(t *column.Type, text string) error {
	return fmt.Errorf("%.60s is out of range for the %s that the other values of its column need: name that column in a field of the row", text, t.Kind)
}
