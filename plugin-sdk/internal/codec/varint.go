package codec

import (
	"encoding/binary"
	"math/bits"
)

// appendUvarint is binary.AppendUvarint. The lengths of a column's numbers follow no pattern, so up to four bytes
// are written, and read, without a branch on the length. BenchmarkRows measures it.
func appendUvarint(b []byte, n uint64) []byte {
	at := len(b)
	if n >= 1<<28 || at+4 > cap(b) {
		return binary.AppendUvarint(b, n)
	}
	word := uint32(n&0x3fff | n<<2&0x3fff0000)
	word = word&0x007f007f | word<<1&0x7f007f00
	second, third, fourth := (1<<7-1-n)>>63, (1<<14-1-n)>>63, (1<<21-1-n)>>63
	binary.LittleEndian.PutUint32(b[at:at+4], word|uint32(second<<7|third<<15|fourth<<23))
	return b[:at+1+int(second+third+fourth)]
}

// cutUvarint is binary.Uvarint for bytes that are known to be sound.
func cutUvarint(b []byte) (n uint64, rest []byte) {
	if len(b) >= 4 {
		word := binary.LittleEndian.Uint32(b)
		if ends := ^word & 0x80808080; ends != 0 {
			word &= ends ^ (ends - 1)
			word = word&0x007f007f | word&0x7f007f00>>1
			return uint64(word&0x3fff | word&0x3fff0000>>2), b[bits.TrailingZeros32(ends)/8+1:]
		}
	}
	for i := 0; ; i++ {
		n |= uint64(b[i]&0x7f) << (7 * i & 63)
		if b[i] < 0x80 {
			return n, b[i+1:]
		}
	}
}
