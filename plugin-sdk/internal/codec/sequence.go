package codec

import (
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
	"github.com/mrt/mrt/internal/wire"
)

// An inlineForm is one of the commonest encodings, which a struct's codec writes and reads in its own loop, with no
// call. BenchmarkRows measures it.
type inlineForm uint8

const (
	otherForm inlineForm = iota
	varint64
	varint32
	uvarint64
	raw64
	raw8
	countedText
	borrowedText // like countedText, but decoded without a copy
	anyTime      // only times in UTC are handled inline
	nilOrPointer
	sorted64
	sorted32
)

func bySize(size uintptr, of64, of32 inlineForm) inlineForm {
	return map[uintptr]inlineForm{8: of64, 4: of32}[size]
}

type memberCodec struct {
	offset uintptr
	form   inlineForm
	*Codec
}

// sequence returns the codec of a struct or an array. It flattens the members that are sequences themselves.
func sequence(parts []memberCodec, texts *chunk.Bytes) Codec {
	const mostInlined = 64
	var members []memberCodec
	for _, part := range parts {
		if part.members == nil || len(part.members) > mostInlined {
			members = append(members, memberCodec{part.offset, part.Codec.form, part.Codec})
			continue
		}
		for _, m := range part.members {
			members = append(members, memberCodec{part.offset + m.offset, m.form, m.Codec})
		}
	}
	return Codec{
		Append:  func(b []byte, p unsafe.Pointer) []byte { return appendMembers(b, p, members) },
		Read:    func(b []byte, p unsafe.Pointer) []byte { return readMembers(b, p, members, texts) },
		members: members,
	}
}

const signBit = 1 << 63

// SortedInt64 returns the bytes of a key that is an int64.
func SortedInt64(n int64) (key [8]byte) {
	binary.BigEndian.PutUint64(key[:], uint64(n)^signBit)
	return key
}

// utcTime is the first two bytes of an encoded time in UTC, as a little-endian number: its length plus one, and its
// version. Such a time takes utcTimeSize bytes, and ends in 0xff 0xff.
const utcTime, utcTimeSize = 16 | 1<<8, 16

func appendMembers(b []byte, row unsafe.Pointer, members []memberCodec) []byte {
	for i := range members {
		m := &members[i]
		p := unsafe.Add(row, m.offset)
		switch m.form {
		case varint64:
			n := *(*int64)(p)
			b = binary.AppendUvarint(b, uint64(n<<1^n>>63))
		case varint32:
			n := *(*int32)(p)
			b = binary.AppendUvarint(b, uint64(uint32(n<<1^n>>31)))
		case uvarint64:
			b = binary.AppendUvarint(b, *(*uint64)(p))
		case raw64:
			b = binary.LittleEndian.AppendUint64(b, *(*uint64)(p))
		case raw8:
			b = append(b, *(*byte)(p))
		case countedText, borrowedText:
			text, at := *(*string)(p), len(b)
			if !wire.IsMovable(len(text)) || at+len(text) >= cap(b) {
				b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
				break
			}
			b = b[:at+1+len(text)]
			b[at] = byte(len(text))
			wire.Move(unsafe.Pointer(&b[at+1]), unsafe.Pointer(unsafe.StringData(text)), len(text))
		case sorted64:
			b = binary.BigEndian.AppendUint64(b, *(*uint64)(p)^signBit)
		case sorted32:
			b = binary.BigEndian.AppendUint64(b, uint64(*(*int32)(p))^signBit)
		case anyTime:
			if t := (*time.Time)(p); t.Location() == time.UTC {
				b = binary.BigEndian.AppendUint64(binary.LittleEndian.AppendUint16(b, utcTime), uint64(t.Unix()+secondsTo1970))
				b = append(binary.BigEndian.AppendUint32(b, uint32(t.Nanosecond())), 0xff, 0xff)
			} else {
				b = m.Append(b, p)
			}
		case nilOrPointer:
			if *(*unsafe.Pointer)(p) == nil {
				b = append(b, 0)
			} else {
				b = m.Append(b, p)
			}
		default:
			b = m.Append(b, p)
		}
	}
	return b
}

func readMembers(b []byte, row unsafe.Pointer, members []memberCodec, texts *chunk.Bytes) []byte {
	for i := range members {
		m := &members[i]
		p := unsafe.Add(row, m.offset)
		var n uint64
		switch m.form {
		case varint64:
			n, b = cutUvarint(b)
			*(*uint64)(p) = n>>1 ^ -(n & 1)
		case varint32:
			n, b = cutUvarint(b)
			*(*uint32)(p) = uint32(n>>1 ^ -(n & 1))
		case uvarint64:
			*(*uint64)(p), b = cutUvarint(b)
		case raw64:
			*(*uint64)(p), b = binary.LittleEndian.Uint64(b), b[8:]
		case raw8:
			*(*byte)(p), b = b[0], b[1:]
		case countedText:
			n, b = cutUvarint(b)
			*(*string)(p), b = texts.String(b[:n]), b[n:]
		case borrowedText:
			n, b = cutUvarint(b)
			*(*string)(p), b = unsafe.String(unsafe.SliceData(b[:n]), n), b[n:]
		case sorted64:
			*(*uint64)(p), b = binary.BigEndian.Uint64(b)^signBit, b[8:]
		case sorted32:
			*(*uint32)(p), b = uint32(binary.BigEndian.Uint64(b)), b[8:]
		case anyTime:
			if binary.LittleEndian.Uint16(b) == utcTime && b[14]&b[15] == 0xff {
				*(*time.Time)(p) = time.Unix(int64(binary.BigEndian.Uint64(b[2:]))-secondsTo1970, int64(binary.BigEndian.Uint32(b[10:]))).UTC()
				b = b[utcTimeSize:]
			} else {
				b = m.Read(b, p)
			}
		case nilOrPointer:
			if b[0] == 0 {
				b = b[1:]
			} else {
				b = m.Read(b, p)
			}
		default:
			b = m.Read(b, p)
		}
	}
	return b
}

// cutUvarint is binary.Uvarint for bytes that are known to be sound, and is small enough to be inlined.
func cutUvarint(b []byte) (n uint64, rest []byte) {
	for i := 0; ; i++ {
		n |= uint64(b[i]&0x7f) << (7 * i & 63)
		if b[i] < 0x80 {
			return n, b[i+1:]
		}
	}
}
