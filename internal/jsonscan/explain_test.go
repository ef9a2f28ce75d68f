package jsonscan

import (
	"strings"
	"testing"
)

func TestOnlyTheStartOfADocumentIsAdvisedAnotherFormat(t *testing.T) {
	for line, want := range map[string]bool{
		`{`: true, `[ `: true, `{"rows": [`: true, `[{"a":1},`: true,
		`{"a":1,`: false, `{"a":"cut sh`: false, `[12:00] started`: false,
	} {
		if err := Explain([]byte(line)); strings.Contains(err.Error(), "input.format") != want {
			t.Errorf("%s %v", line, err)
		}
	}
}
