package rowout

import (
	"fmt"
	"math"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// timeColumn chooses by a tag's layout. With any other, times cross whole, so that the host can warn if it rounds them to microseconds.
func timeColumn(layout string) (column.Type, adder) {
	switch layout {
	case time.DateOnly:
		return column.Type{Kind: column.Date}, func(out *column.Vector, p unsafe.Pointer) {
			t := countableTime(p)
			addWord(out, uint64(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix()/column.SecondsPerDay))
		}
	case "unix", "unixmilli":
		return column.Type{Kind: column.Time, Scale: 3}, func(out *column.Vector, p unsafe.Pointer) { addWord(out, uint64(countableTime(p).UnixMilli())) }
	case "unixnano":
		return column.Type{Kind: column.Time, Scale: 9}, func(out *column.Vector, p unsafe.Pointer) {
			t := *(*time.Time)(p)
			if !time.Unix(0, t.UnixNano()).Equal(t) {
				panic(call.Abort{Err: fmt.Errorf("the time %s lies outside the years 1678 to 2261, which nanoseconds in Parquet can count: leave out layout=unixnano, or make the field a pointer that is nil", t)})
			}
			addWord(out, uint64(t.UnixNano()))
		}
	}
	return column.Type{Kind: column.WideTime}, func(out *column.Vector, p unsafe.Pointer) {
		t := countableTime(p)
		column.AppendWideTime(out, t.Unix(), t.Nanosecond())
	}
}

// countableTime returns the time at p, if microseconds can count it. Milliseconds and days then can too.
func countableTime(p unsafe.Pointer) time.Time {
	const mostSeconds = math.MaxInt64/1_000_000 - 1
	t := *(*time.Time)(p)
	if seconds := t.Unix(); seconds < -mostSeconds || seconds > mostSeconds {
		panic(call.Abort{Err: fmt.Errorf("the time %s is more than 292,000 years from 1970, which Parquet cannot count: check the unit that it was made from", t)})
	}
	return t
}
