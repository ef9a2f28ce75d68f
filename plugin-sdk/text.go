package sdk

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"

	"github.com/mrt/mrt/internal/wire"
)

// Int reads a 64-bit decimal integer, such as [Task.EmitInt] writes.
func Int(value []byte) (int64, error) {
	n, ok := wire.ParseInt(value)
	if !ok {
		return 0, wire.Lasting(fmt.Errorf("%.60q is not a 64-bit decimal integer", string(value)))
	}
	return n, nil
}

// Words yields the words of text, which it cuts at space, \t, \n, \r and \f as Hadoop's word count does.
func Words(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		// The end of the text counts as a space, so that the last word needs no case of its own.
		for base := 0; base <= len(text); base += 64 {
			for spaces := spaceMask(text, base); spaces != 0; spaces &= spaces - 1 {
				end := base + bits.TrailingZeros64(spaces)
				if end > start && !yield(text[start:end:end]) {
					return
				}
				start = end + 1
			}
		}
	}
}

const spaceSet = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r' | 1<<'\f'

// spaceMaskPortably returns a mask with bit i set if text[base+i] is a space or the end of the text, for i below 64. It
// tests eight bytes at a time, so that no branch depends on a word's length. BenchmarkWords measures it.
func spaceMaskPortably(text []byte, base int) (mask uint64) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	chunk := text[base:min(base+64, len(text))]
	if len(chunk) < 64 {
		mask = 1 << len(chunk)
	}
	if len(text) < 8 {
		return mask | spaceMaskPlainly(chunk)
	}
	var spaces, controls uint64
	for i := 0; i < len(chunk); i += 8 {
		// The last load is moved back so that it ends with the text. The bytes that it reads a second time are shifted
		// out.
		from := min(base+i, len(text)-8)
		w := binary.LittleEndian.Uint64(text[from:])
		belowSpace := ^((w | highs) - ' '*ones | w) & highs
		upToSpace := ^((w | highs) - (' '+1)*ones | w) & highs
		controls |= belowSpace
		spaces |= upToSpace * 0x0002040810204081 >> 56 >> ((base + i - from) & 7) << (i & 63)
	}
	if controls != 0 {
		spaces = spaceMaskPlainly(chunk)
	}
	return mask | spaces
}

func spaceMaskPlainly(chunk []byte) (mask uint64) {
	for i, c := range chunk {
		mask |= uint64(spaceSet) >> c & 1 << i
	}
	return mask
}
