package call

import (
	"fmt"
	"slices"
	"time"

	"github.com/BurntSushi/toml"
)

// Params implements sdk.Task.
func (t *Task) Params(v any) error {
	document, err := withOffsets(t.config.Start.Params, time.Local)
	if err != nil {
		return fmt.Errorf("[params] is not TOML: %w", err)
	}
	decoded, err := toml.Decode(document, v)
	if err != nil {
		return fmt.Errorf("[params] does not fit %T: %w", v, err)
	}
	unread := decoded.Undecoded()
	for _, key := range decoded.Keys() {
		if len(key) == 1 && !slices.Contains(t.paramsRead, key[0]) && !slices.ContainsFunc(unread, func(k toml.Key) bool { return slices.Equal(k, key) }) {
			t.paramsRead = append(t.paramsRead, key[0])
		}
	}
	return nil
}

// ParamsRead returns the top-level keys that Params has found a place for.
func (t *Task) ParamsRead() []string { return t.paramsRead }

// withOffsets gives each local date of a document the offset that the zone has on that date.
// The decoder would give it today's, which is an hour off for half the year.
func withOffsets(document string, zone *time.Location) (string, error) {
	var table map[string]any
	if _, err := toml.Decode(document, &table); err != nil {
		return "", err
	}
	changed := false
	var visit func(value any) any
	visit = func(value any) any {
		switch v := value.(type) {
		case map[string]any:
			for key := range v {
				v[key] = visit(v[key])
			}
		case []map[string]any:
			for _, element := range v {
				visit(element)
			}
		case []any:
			for i := range v {
				v[i] = visit(v[i])
			}
		case time.Time:
			if kind := v.Location().String(); kind == "date-local" || kind == "datetime-local" {
				changed = true
				// A fixed zone keeps the clock as it was typed, even in an hour that the zone skips.
				_, offset := sameClock(v, zone).Zone()
				return sameClock(v, time.FixedZone("", offset))
			}
		}
		return value
	}
	visit(table)
	if !changed {
		return document, nil
	}
	text, err := toml.Marshal(table)
	return string(text), err
}

func sameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}
