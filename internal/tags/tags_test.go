package tags

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestALayoutNeedsAField(t *testing.T) {
	field := reflect.StructField{Name: "Day", Type: Time}
	for _, layout := range []string{"2006-01-02", "Jan 2, 2006", "Mon", "15", "unix", "unixnano"} {
		if f, err := Parse(field, "day,layout="+layout); err != nil || f.Layout != layout && f.Unit.Layout != layout {
			t.Errorf("%s: got %q, %v", layout, f.Layout, err)
		}
	}
	for _, layout := range []string{"YYYY-MM-DD", "%Y-%m-%d", "unixmillis", "RFC3339", "iso8601"} {
		if _, err := Parse(field, "day,layout="+layout); !strings.Contains(fmt.Sprint(err), "as in layout=2006-01-02") {
			t.Errorf("%s: got %v", layout, err)
		}
	}
}
