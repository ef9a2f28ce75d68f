package spelling

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrNotDuration is the error for a text that is no duration.
var ErrNotDuration = errors.New("a duration such as 1m30s, 00:01:30 or PT90S, or whole nanoseconds: for a number of another unit, tag the field unit=s, unit=ms or unit=us")

// Months and years have no fixed length, so neither pattern accepts them.
var (
	isoDuration   = regexp.MustCompile(`^(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:[.,]\d+)?)S)?)?$`)
	clockDuration = regexp.MustCompile(`^(-?)(?:(\d+) days?,? ?)?(?:(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?))?$`)
)

// Duration reads the spellings of Go, of ISO 8601, and of SQL and Python.
func Duration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	m := isoDuration.FindStringSubmatch(text)
	if m == nil {
		m = clockDuration.FindStringSubmatch(text)
		// A negative duration with both days and a clock is ambiguous: Python and PostgreSQL apply the sign to the days alone, and other
		// databases to the whole.
		if m != nil && m[1] != "" && m[2] != "" && m[3] != "" {
			return 0, ErrNotDuration
		}
	}
	if m == nil || m[2]+m[3]+m[4]+m[5] == "" {
		return 0, ErrNotDuration
	}
	days, err := strconv.ParseInt("0"+m[2], 10, 32)
	if err != nil {
		return 0, errLongDuration
	}
	d, err := time.ParseDuration(fmt.Sprintf("%s%dh0%sh0%sm0%ss", m[1], 24*days, m[3], m[4], strings.Replace(m[5], ",", ".", 1)))
	if err != nil {
		return 0, errLongDuration
	}
	return d, nil
}
