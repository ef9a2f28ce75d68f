package dedup_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/dedup"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

var asJSON = flowtest.Options{Format: "jsonl"}

// Users keep these rows for years, so a later SDK must still take them. They are never regenerated.
const (
	millText   = "The mill stands where the river bends."
	exactIndex = `{"scheme":"exact/1","id":"mill","signature":"gB1Gk/JeTzgK55DBZdt6Tjd9E+sGbNQTCb5MNQL4MiA="}` + "\n"
	nearIndex  = `{"scheme":"near/1/3","id":"mill","signature":"Pu6AARB4GpMEYXXsPHR6Lh0QsoTSyTSPS0SuAlmrjMsm2+KJQ/BmD5+zlLAidZIviotCR8kdAxnz1obET2iuiKqDcoJW/EjkNIAN/CPRTFimbzaLd2KJhkodw+koFB32eerBQu0jm6yWip0e8+N8omgidkccIGvZ6jbKBSZoA4785O+kB23k5bY2zEWSgs54lDP9fetPBjTmskYgcFLTI/ICqXK9b2TdOrpGa1xjsGjv/oz/ajRuuHYsQSJwTcm/z+tPkIXnlDjH4+8xaWzcGaTNqgPf4wffjQ8npnF7i5WuVmyZEm50rhr/4Hv69sSTLLpZq5k7cM8NXShyLCZTkQ=="}` + "\n"
)

func TestIndexesNeverChange(t *testing.T) {
	for index, find := range map[string]finder{exactIndex: exact, nearIndex: near(0.8)} {
		if got := find.run(t, asJSON, flowtest.Rows(doc{ID: "mill", Text: millText})).Outputs["index"].Text; got != index {
			t.Errorf("got  %swant %s", got, index)
		}
		if got := fates(find.run(t, asJSON, flowtest.Rows(doc{ID: "1", Text: millText}), flowtest.JSONLines(index).Tagged("seen"))); got != "1>mill" {
			t.Errorf("against %.20s: got %q", index, got)
		}
	}
}

func TestWeekAfterWeek(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	mill, river, rain := words(random, 100), words(random, 100), words(random, 100)
	first := near(0.8).run(t, asJSON, flowtest.Rows(doc{ID: "mill", Text: mill}, doc{ID: "mill2", Text: mill + "x"}, doc{ID: "empty"}))
	older := flowtest.JSONLines(first.Outputs["index"].Text).Tagged("older")

	// The threshold and the format may differ from run to run.
	second := near(0.9).run(t, flowtest.Options{Format: "csv"}, older, flowtest.Rows(doc{ID: "1", Text: "so " + mill}, doc{ID: "river, \"the\"", Text: river}))
	if got, want := fates(second), `1>mill river, "the"`; got != want {
		t.Errorf("the second week: got %q, want %q", got, want)
	}
	seen := flowtest.CSV(second.Outputs["index"].Text).Tagged("seen")

	for _, options := range []flowtest.Options{{}, {LookupSize: 1}} {
		// A document may come again under its own id, and an index may be given twice.
		third := near(0.8).run(t, options, older, older, seen,
			flowtest.Rows(doc{ID: "mill", Text: mill}, doc{ID: "mill", Text: mill}, doc{ID: "2", Text: river + "y"}, doc{ID: "3", Text: rain}, doc{ID: "empty"}))
		if got, want := fates(third), `2>river, "the" 3 empty mill>mill mill>mill`; got != want {
			t.Errorf("the third week: got %q, want %q", got, want)
		}
		if index := flowtest.RowsOf[dedup.IndexRow](third.Outputs["index"]); len(index) != 1 || index[0].ID != "3" {
			t.Errorf("the third week's index is %v, want only document 3", index)
		}
	}
}

func TestOtherIndexesAreRefused(t *testing.T) {
	fiveWords := finder(func(rows *flow.Rows[doc]) *dedup.Result[doc] { return near(0.8)(rows).Shingle(5) })
	for _, c := range []struct {
		find        finder
		index, want string
	}{
		{exact, nearIndex, "made by dedup.Near with Shingle(3), and this step is dedup.Exact"},
		{fiveWords, nearIndex, "made by dedup.Near with Shingle(3), and this step is dedup.Near with Shingle(5)"},
		{near(0.8), exactIndex, "made by dedup.Exact"},
		{near(0.8), strings.Replace(nearIndex, "near/1", "near/2", 1), `"near/2/3", which this SDK does not know`},
		{exact, strings.Replace(exactIndex, `="`, `"`, 1), `the signature of "mill" is damaged`},
		{exact, `{"id":"1","text":"a document"}`, "scheme"},
	} {
		_, err := flowtest.Run(c.find.job, flowtest.Rows(doc{}), flowtest.JSONLines(c.index).Tagged("seen"))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	_, err := flowtest.Run(finder(exact).job, flowtest.JSONLines(exactIndex).Tagged("seen"))
	if !strings.Contains(fmt.Sprint(err), "nothing to read") {
		t.Errorf("with only an index: got %v", err)
	}
}
