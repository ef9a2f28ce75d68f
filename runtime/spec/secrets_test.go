package spec

import (
	"strconv"
	"strings"
	"testing"
)

func TestHiderFindsAValueAsMessagesQuoteIt(t *testing.T) {
	for _, value := range []string{"plainSECRET", `pa\ssSECRET`, `pa"ssSECRET`, "SECRET\nSECRET two"} {
		hide := Hider([]string{value, "1"})
		for _, message := range []string{value, strconv.Quote(value), strconv.Quote(strconv.Quote(value)), strings.ReplaceAll(value, "\n", "\n    ")} {
			if got := hide("1: " + message); strings.Contains(got, "SECRET") || !strings.HasPrefix(got, "1: ") {
				t.Errorf("%s became %s", message, got)
			}
		}
	}
}
