package call

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/BurntSushi/toml"
)

func TestLocalDatesGetTheOffsetOfTheirDay(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	document, err := withOffsets(`
winter = 2026-01-01
list = [2026-07-01T12:00:00, 2026-07-01T12:00:00Z]
tables = [{day = 2026-07-01}]
clock = 07:30:00
text = "2026-01-01"`, zone)
	if err != nil {
		t.Fatal(err)
	}
	var p struct {
		Winter, Clock time.Time
		List          []time.Time
		Tables        []struct{ Day time.Time }
		Text          string
	}
	if _, err := toml.Decode(document, &p); err != nil {
		t.Fatal(err)
	}
	for want, got := range map[string]string{
		"2026-01-01T00:00:00-05:00": p.Winter.Format(time.RFC3339),
		"2026-07-01T12:00:00-04:00": p.List[0].Format(time.RFC3339),
		"2026-07-01T12:00:00Z":      p.List[1].Format(time.RFC3339),
		"2026-07-01T00:00:00-04:00": p.Tables[0].Day.Format(time.RFC3339),
		"07:30:00":                  p.Clock.Format(time.TimeOnly),
		"2026-01-01":                p.Text,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
