package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/mrt/mrt/internal/column"
)

// These functions undo the reader's conversion of values that Parquet stores in a form of its own. They panic on any other text.

// appendFixed appends a value of the leaf's width.
func (l *leaf) appendFixed(out []byte, v *column.Vector, row int) []byte {
	switch l.Meaning {
	case column.Interval:
		for i := range v.Parts {
			out = binary.LittleEndian.AppendUint32(out, uint32(v.Parts[i].Word(row)))
		}
		return out
	case column.UUID:
		out, err := hex.AppendDecode(out, bytes.ReplaceAll(v.Text(row), []byte("-"), nil))
		if err != nil {
			panic(err)
		}
		return out
	}
	digits := v.Text(row)
	for range l.width - len(digits) {
		sign := byte(0)
		if len(digits) > 0 && digits[0] >= 0x80 {
			sign = 0xff
		}
		out = append(out, sign)
	}
	return append(out, digits[max(len(digits)-l.width, 0):]...)
}

// sinceMidnight reads a time of day such as 09:30:00.25.
func sinceMidnight(clock []byte, scale int) uint64 {
	d, err := time.ParseDuration(fmt.Sprintf("%sh%sm%ss", clock[:2], clock[3:5], clock[6:]))
	if err != nil {
		panic(err)
	}
	return uint64(d) / uint64(math.Pow10(9-scale))
}
