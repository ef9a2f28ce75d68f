package rowin

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

func timeSetter(layout string) setter {
	if unit, ok := tags.UnixUnits[layout]; ok {
		return func(p unsafe.Pointer, text []byte) error {
			whole, fraction, _ := bytes.Cut(bytes.TrimSpace(text), []byte("."))
			n, err := strconv.ParseInt(trimmed(whole), 10, 64)
			billionths, ok := shortNatural(append(fraction[:len(fraction):len(fraction)], "000000000"...)[:9])
			if err != nil || !ok {
				return fmt.Errorf("a time in the layout %s", layout)
			}
			rest := int64(billionths) * int64(unit) / 1e9
			if whole[0] == '-' {
				rest = -rest
			}
			*(*time.Time)(p) = unixTime(n, unit, rest)
			return nil
		}
	}
	misfit := errors.New("a time in the layout " + layout)
	if layout == "" {
		layout = time.RFC3339
		misfit = errors.New("a time such as 2006-01-02T15:04:05Z (RFC 3339): for another form, end the field's tag with layout=, as in `mrt:\",layout=2006-01-02 15:04:05\"`")
	}
	zoneByName := strings.Contains(layout, "MST") && !strings.Contains(layout, "-07") && !strings.Contains(layout, "Z07")
	return func(p unsafe.Pointer, text []byte) error {
		// In UTC, so that the machine's zone cannot change a result.
		t, err := time.ParseInLocation(layout, trimmed(text), time.UTC)
		if err == nil && zoneByName && t.Location() != time.UTC {
			// Package time has read the clock as UTC, whatever the zone's name.
			name, _ := t.Zone()
			offset, known := zoneOffset(name)
			if !known {
				return fmt.Errorf("a time with a known offset: %s may mean several zones, so give an offset such as -0800, or read a string and use time.ParseInLocation", name)
			}
			t, err = time.ParseInLocation(layout, trimmed(text), time.FixedZone(name, offset))
		}
		if err != nil {
			return misfit
		}
		*(*time.Time)(p) = t
		return nil
	}
}

// unixTime returns the time so many units and nanoseconds after 1970.
func unixTime(n int64, unit time.Duration, nanoseconds int64) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit)+nanoseconds).UTC()
}

// zoneOffset returns the seconds east of UTC for a name that spells them, as GMT, GMT+3 and -03 do.
func zoneOffset(name string) (seconds int, known bool) {
	number := strings.TrimPrefix(name, "GMT")
	if number == "" {
		return 0, true
	}
	hours, err := strconv.Atoi(number)
	return hours * 3600, err == nil && (hours == 0 || len(number) <= len("+00"))
}
