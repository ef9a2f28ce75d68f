package infer

import (
	"strings"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/spelling"
)

// AppendJSON appends a value of a field of some kind. A cell becomes a number, a truth value or a null if it is one in that field.
func (v Value) AppendJSON(out []byte, kind Kind, mark spelling.DecimalMark) []byte {
	word := strings.TrimSpace(v.Text)
	switch {
	case v.Null, !v.IsJSON() && kind != String && kind != Any && spelling.IsNull(word):
		return append(out, "null"...)
	case v.IsJSON():
		return append(out, v.Text...)
	case kind == Bool:
		if truth, _ := spelling.Bool(word); truth {
			return append(out, "true"...)
		}
		return append(out, "false"...)
	case kind.IsNumber():
		plain, _ := spelling.Plain(word, mark, new([]byte))
		if _, ok := spelling.AsJSON(plain, spelling.Point, nil); ok {
			return append(out, plain...)
		}
	}
	return column.AppendString(out, []byte(v.Text), column.SpeltBytes)
}
