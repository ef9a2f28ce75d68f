package codec

import (
	"encoding/binary"
	"math"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/spelling"
)

// An encoded time starts as its MarshalBinary does, with all numbers big-endian: a version, eight bytes of seconds
// since the year 1, four of nanoseconds, and two of minutes east of UTC. Version 2 adds a byte for the offset's
// seconds. If the zone has a name, the zone's kind and that name follow.
const (
	offsetAt      = 13
	secondsTo1970 = 62_135_596_800
	minutesOfUTC  = -1 // in version 1, this offset stands for UTC
)

// The kinds of zone.
const (
	fixedZone = iota + 1
	ruledZone // its offset changes through the year
)

// timeValue keeps a time's zone with its rules, so that adding a day or a month gives the same after a shuffle as before.
func timeValue() Codec {
	zones := map[string]*time.Location{}
	return fromFuncs(
		func(b []byte, p unsafe.Pointer) []byte {
			var room [64]byte
			data := appendTime(room[:0], *(*time.Time)(p))
			return append(appendLength(b, len(data), false), data...)
		},
		func(b []byte, p unsafe.Pointer) []byte {
			n, b := readLength(b)
			t := time.Unix(int64(binary.BigEndian.Uint64(b[1:]))-secondsTo1970, int64(binary.BigEndian.Uint32(b[9:]))).UTC()
			minutes, named := int(int16(binary.BigEndian.Uint16(b[offsetAt:]))), b[offsetAt+2:n]
			offset := 60 * minutes
			if b[0] == 2 {
				offset, named = offset+int(int8(named[0])), named[1:]
			}
			if b[0] == 2 || minutes != minutesOfUTC {
				zone := zones[string(b[offsetAt:n])]
				if zone == nil {
					zone = zoneOf(named, offset)
					zones[string(b[offsetAt:n])] = zone
				}
				// This machine's rules for the zone may differ from the encoder's. The stored offset then wins.
				t = t.In(zone)
				if _, own := t.Zone(); own != offset {
					t = t.In(time.FixedZone("", offset))
				}
			}
			*(*time.Time)(p) = t
			return b[n:]
		},
	)
}

func appendTime(b []byte, t time.Time) []byte {
	b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(append(b, 1), uint64(t.Unix()+secondsTo1970)), uint32(t.Nanosecond()))
	if t.Location() == time.UTC {
		return binary.BigEndian.AppendUint16(b, math.MaxUint16)
	}
	abbreviation, offset := t.Zone()
	b = binary.BigEndian.AppendUint16(b, uint16(offset/60))
	if offset%60 != 0 || offset/60 == minutesOfUTC {
		b = append(b, byte(offset%60))
		b[0] = 2
	}
	switch start, end := t.ZoneBounds(); {
	case !start.IsZero() || !end.IsZero():
		return append(append(b, ruledZone), t.Location().String()...)
	case abbreviation != "":
		return append(append(b, fixedZone), abbreviation...)
	}
	return b
}

func zoneOf(named []byte, offset int) *time.Location {
	switch {
	case len(named) == 0:
	case named[0] == fixedZone:
		return time.FixedZone(string(named[1:]), offset)
	case spelling.Zone(string(named[1:])) != nil:
		return spelling.Zone(string(named[1:]))
	}
	return time.FixedZone("", offset)
}
