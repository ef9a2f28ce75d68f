package task

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestALogKeepsItsStartAndItsEnd(t *testing.T) {
	keepError := regexp.MustCompile(`\nmrt: (\d+) bytes are left out.*\n`)
	for _, c := range []struct{ limit, lines, perWrite int }{{0, 9000, 1}, {4200, 600, 1}, {4200, 601, 1}, {4096, 9000, 1}, {4096, 9000, 3000}} {
		var file, all strings.Builder
		log := newCappedLog(&file, int64(c.limit))
		for i := range c.lines {
			fmt.Fprintf(&all, "%06d\n", i)
			if (i+1)%c.perWrite == 0 {
				_, _ = fmt.Fprint(log, all.String()[all.Len()-7*c.perWrite:])
			}
		}
		followed := file.String()
		log.finish()
		got, want := file.String(), all.String()
		if c.limit == 0 || len(want) <= c.limit {
			if got != want {
				t.Errorf("%+v: a log that fits was changed", c)
			}
			continue
		}
		found := keepError.FindStringSubmatch(got)
		if found == nil || len(got) > c.limit || len(followed) < c.limit/2 || !strings.HasPrefix(got, followed) || !strings.HasPrefix(want, followed) {
			t.Fatalf("%+v: the log is %q", c, got)
		}
		leftOut, _ := strconv.Atoi(found[1])
		if _, end, _ := strings.Cut(got, found[0]); end != want[len(followed)+leftOut:] || len(end) < c.limit/4 || len(end)%7 != 0 {
			t.Errorf("%+v: after %q comes %q", c, found[0], end)
		}
	}
}
