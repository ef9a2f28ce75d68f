package tags

import (
	"fmt"
	"regexp"
	"time"
)

// standardName matches names such as RFC3339, whose digits package time would take for fields.
var standardName = regexp.MustCompile(`^(?i)(time\.)?(rfc|iso)`)

// checkLayout refuses a layout that has no element of Go's reference time.
func checkLayout(layout string) error {
	if layout == "" {
		return nil
	}
	// This time differs from the reference time in every field, so formatting it leaves a layout unchanged only if the layout has no field.
	other := time.Date(1999, time.November, 28, 8, 37, 49, 123456789, time.UTC)
	if other.Format(layout) != layout && !standardName.MatchString(layout) {
		return nil
	}
	return fmt.Errorf("%q is no layout: a Go layout shows how the time 2006-01-02 15:04:05 -0700 is written, "+
		"as in layout=2006-01-02 or layout=02/Jan/2006 15:04; or use unix, unixmilli, unixmicro or unixnano", layout)
}
