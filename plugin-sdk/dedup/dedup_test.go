package dedup_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/dedup"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

type doc struct {
	ID, Text string
	Note     string
	Score    float64
}

func id(d *doc) string { return d.ID }

func text(d *doc) string { return d.Text }

// A finder starts one kind of deduplication.
type finder func(*flow.Rows[doc]) *dedup.Result[doc]

func exact(rows *flow.Rows[doc]) *dedup.Result[doc] { return dedup.Exact(rows, id, text) }

func near(threshold float64) finder {
	return func(rows *flow.Rows[doc]) *dedup.Result[doc] { return dedup.Near(rows, id, text, threshold) }
}

func (find finder) job(p *flow.Pipeline) {
	result := find(flow.Read[doc](p)).Against("seen", "older")
	flow.Write(result.Kept())
	flow.WriteTo(result.Duplicates(), "duplicates")
	flow.WriteTo(result.Index(), "index")
}

func (find finder) run(t *testing.T, options flowtest.Options, inputs ...flowtest.Input) *flowtest.Result {
	t.Helper()
	got, err := options.Run(find.job, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// fates lists each row as its id and note, with ">" and its original if it has one.
func fates(got *flowtest.Result) string {
	var all []string
	for _, d := range flowtest.RowsOf[doc](got) {
		all = append(all, d.ID+d.Note)
	}
	for _, d := range flowtest.RowsOf[dedup.Duplicate[doc]](got.Outputs["duplicates"]) {
		all = append(all, d.Row.ID+d.Row.Note+">"+d.Original)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestWhichRowIsKept(t *testing.T) {
	long := strings.Repeat("x", 20)
	for _, c := range []struct {
		name string
		docs []doc
		want string
	}{
		{"no rows", nil, ""},
		{"the least id", []doc{{ID: "10"}, {ID: "9"}, {ID: "11"}}, "10>9 11>9 9"},
		{"long ids by their bytes", []doc{{ID: long + "b"}, {ID: long + "aa"}}, long + "aa " + long + "b>" + long + "aa"},
		{"an id before none", []doc{{Note: "?"}, {ID: "7"}, {Note: "!"}}, "!>7 7 ?>7"},
		{"the first of equal ids", []doc{{ID: "2"}, {ID: "1", Note: "z"}, {ID: "1", Note: "a"}, {ID: "2"}, {ID: "1", Note: "m"}}, "1a>1 1m>1 1z 2>1 2>1"},
		{"equal ids of other texts", []doc{{ID: "1", Text: "other"}, {ID: "1", Note: "b"}, {ID: "0"}}, "0 1 1b>0"},
		{"no ids", []doc{{Note: "b"}, {Note: "c", Text: "other"}, {Note: "a"}}, "a> b c"},
		{"the highest score", []doc{{ID: "1", Score: math.NaN()}, {ID: "3", Score: 2}, {ID: "2", Score: -1}, {ID: "3", Note: "low"}}, "1>3 2>3 3 3low>3"},
		{"scores that are equal", []doc{{ID: "1", Note: "a", Score: math.Copysign(0, -1)}, {ID: "1", Note: "b"}}, "1a 1b>1"},
	} {
		for i := range c.docs {
			c.docs[i].Text += " grain"
		}
		half := len(c.docs) / 2
		for _, find := range []finder{exact, near(0.8)} {
			scored := finder(func(rows *flow.Rows[doc]) *dedup.Result[doc] {
				return find(rows).Prefer(func(d *doc) float64 { return d.Score })
			})
			for _, options := range []flowtest.Options{{}, {LookupSize: 1, BatchRows: 1}} {
				got := scored.run(t, options, flowtest.Rows(c.docs[:half]...), flowtest.Rows(c.docs[half:]...))
				if fates(got) != c.want {
					t.Errorf("%s, %+v: got %q, want %q", c.name, options, fates(got), c.want)
				}
				if kept, indexed := len(flowtest.RowsOf[doc](got)), len(flowtest.RowsOf[dedup.IndexRow](got.Outputs["index"])); kept != indexed {
					t.Errorf("%s: %d rows are kept, and %d indexed", c.name, kept, indexed)
				}
			}
		}
	}
}

func TestEmptyAndShortTexts(t *testing.T) {
	docs := flowtest.Rows(doc{ID: "1"}, doc{ID: "2"}, doc{ID: "3", Text: "?"}, doc{ID: "4", Text: "Yes."}, doc{ID: "5", Text: "yes"}, doc{ID: "6", Text: "yes sir"})
	for want, find := range map[string]finder{"1 2>1 3 4 5 6": exact, "1 2 3 4 5>4 6": near(0.5)} {
		if got := fates(find.run(t, flowtest.Options{}, docs)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func words(random *rand.Rand, n int) string {
	var text strings.Builder
	for range n {
		fmt.Fprintf(&text, "w%d ", random.Uint32())
	}
	return text.String()
}

// pairAt returns two texts of about 200 words, with a similarity.
func pairAt(random *rand.Rand, similarity float64) (a, b string) {
	own := int(math.Round(200 * (1 - similarity) / (1 + similarity)))
	common := words(random, 202-own)
	return common + words(random, own), common + words(random, own)
}

func TestTheThresholdDecides(t *testing.T) {
	const pairs = 100
	random := rand.New(rand.NewPCG(1, 2))
	for _, threshold := range []float64{0.5, 0.7, 0.8, 0.9, 1} {
		var docs []doc
		for i := range pairs {
			for note, similarity := range map[string]float64{"above": min(threshold+0.1, 1), "below": threshold - 0.1} {
				a, b := pairAt(rand.New(rand.NewPCG(uint64(i), math.Float64bits(similarity))), similarity)
				docs = append(docs, doc{ID: fmt.Sprint(i, note), Text: a}, doc{ID: fmt.Sprint(i, note, "-copy"), Text: b, Note: note})
			}
		}
		random.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
		dropped := map[string]int{}
		for _, d := range flowtest.RowsOf[dedup.Duplicate[doc]](near(threshold).run(t, flowtest.Options{}, flowtest.Rows(docs...)).Outputs["duplicates"]) {
			dropped[d.Row.Note]++
			if d.Row.ID != d.Original+"-copy" {
				t.Errorf("%s was dropped for %s", d.Row.ID, d.Original)
			}
		}
		if dropped["above"] < pairs-1 || dropped["below"] > 0 {
			t.Errorf("at %v, these of %d pairs were dropped: %v", threshold, pairs, dropped)
		}
	}
}

// Pages of one site share a template, and so crowd into the same buckets.
func TestCrowdedBuckets(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	template, notice := words(random, 150), words(random, 200)
	var docs []doc
	want := map[string]string{}
	for i := range 400 {
		page := template + words(random, 50) // two such have a similarity of 0.6
		docs = append(docs, doc{ID: fmt.Sprint("page", i), Text: page}, doc{ID: fmt.Sprint("notice", i), Text: notice + fmt.Sprint(i/2)})
		if i%4 == 0 {
			docs = append(docs, doc{ID: fmt.Sprint("mirror-of-page", i), Text: page + "read more"})
			want[fmt.Sprint("mirror-of-page", i)] = fmt.Sprint("page", i)
		}
		if i > 0 {
			want[fmt.Sprint("notice", i)] = "notice0"
		}
	}
	for _, options := range []flowtest.Options{{}, {LookupSize: 1}} {
		got := map[string]string{}
		for _, d := range flowtest.RowsOf[dedup.Duplicate[doc]](near(0.8).run(t, options, flowtest.Rows(docs...)).Outputs["duplicates"]) {
			got[d.Row.ID] = d.Original
		}
		if !maps.Equal(got, want) {
			t.Errorf("%+v: got %d duplicates, want %d: %v", options, len(got), len(want), got)
		}
	}
}

func TestPairsAreFoundAmongPagesOfOneTemplate(t *testing.T) {
	const pairs = 6000
	random := rand.New(rand.NewPCG(5, 6))
	template := words(random, 60)
	var docs []doc
	for i := range pairs {
		common := template + words(random, 31) // a pair has a similarity of 0.8, and any other two of 0.41
		docs = append(docs, doc{ID: fmt.Sprint(i), Text: common + words(random, 11)}, doc{ID: fmt.Sprint(i, "-copy"), Text: common + words(random, 11)})
	}
	found := len(flowtest.RowsOf[dedup.Duplicate[doc]](near(0.7).run(t, flowtest.Options{}, flowtest.Rows(docs...)).Outputs["duplicates"]))
	t.Log(found)
	if found < pairs*98/100 || found > pairs {
		t.Errorf("%d of %d pairs were found", found, pairs)
	}
}

func TestShinglesOfOneWord(t *testing.T) {
	find := finder(func(rows *flow.Rows[doc]) *dedup.Result[doc] { return near(0.8)(rows).Shingle(1) })
	if got := fates(find.run(t, flowtest.Options{}, flowtest.Rows(doc{ID: "1", Text: "a b c d"}, doc{ID: "2", Text: "d c b a"}))); got != "1 2>1" {
		t.Errorf("got %q", got)
	}
}

func TestEachResultServesAloneAndRowsAreMadeOnce(t *testing.T) {
	for want, write := range map[string]func(*dedup.Result[doc]){
		"1\ta\t\t0\n":                 func(r *dedup.Result[doc]) { flow.Write(r.Kept()) },
		"2\ta\t\t0\t1\n":              func(r *dedup.Result[doc]) { flow.Write(r.Duplicates()) },
		"1\ta\t\t0\t\n2\ta\t\t0\t1\n": func(r *dedup.Result[doc]) { flow.Write(r.All()) },
		"1\n": func(r *dedup.Result[doc]) {
			flow.Write(flow.Map(r.Index(), func(row *dedup.IndexRow) (string, error) { return row.ID, nil }))
		},
	} {
		for _, find := range []finder{exact, near(0.8)} {
			got, err := flowtest.Run(func(p *flow.Pipeline) {
				made := p.Counter("made")
				write(find(flow.Filter(flow.Read[doc](p), func(*doc) bool { made.Add(1); return true })))
			}, flowtest.Rows(doc{ID: "1", Text: "a"}, doc{ID: "2", Text: "a"}))
			if err != nil || got.Text != want || got.Counters["made"] != 2 {
				t.Errorf("got %v, %v; want %q from 2 rows", got, err, want)
			}
		}
	}
}

func TestSeveralInOnePipeline(t *testing.T) {
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		rows := flow.Read[doc](p).Named("near-buckets")
		for _, find := range []finder{exact, near(1), near(0.9), near(0.8), near(0.7), near(0.5), exact} {
			rows = find(rows).Kept()
		}
		flow.Write(flow.Map(rows, func(d *doc) (string, error) { return d.ID, nil }))
	}, flowtest.Rows(doc{ID: "1", Text: "a"}, doc{ID: "2", Text: "a"}, doc{ID: "3", Text: "A"}))
	if err != nil || got.Text != "1\n" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMistakesNameTheUsersLine(t *testing.T) {
	refuse := func(*doc) string { flow.Fail(errors.New("no text")); return "" }
	for want, find := range map[string]finder{
		"threshold is 80": near(80), "threshold is 0:": near(0), "threshold is NaN": near(math.NaN()),
		"no shingles": func(rows *flow.Rows[doc]) *dedup.Result[doc] { return exact(rows).Shingle(5) },
		"of 0 words":  func(rows *flow.Rows[doc]) *dedup.Result[doc] { return near(1)(rows).Shingle(0) },
		"is no name":  func(rows *flow.Rows[doc]) *dedup.Result[doc] { return exact(rows).Named("a/b") },
		"step pages ": func(rows *flow.Rows[doc]) *dedup.Result[doc] { return dedup.Near(rows, id, refuse, 1).Named("pages") },
		"Against is called after": func(rows *flow.Rows[doc]) *dedup.Result[doc] {
			r := exact(rows)
			flow.Discard(r.Kept())
			return r
		},
	} {
		_, err := flowtest.Run(find.job, flowtest.Rows(doc{}))
		if message := fmt.Sprint(err); !strings.Contains(message, want) || !strings.Contains(message, "(dedup_test.go:") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRowsOfOtherShapes(t *testing.T) {
	type whole struct {
		Text string
		Rest flow.Rest
	}
	const input = `{"n":1,"text":"a","tags":["x"]}` + "\n" + `{"n":2,"text":"a","tags":[]}` + "\n"
	got, err := flowtest.Options{Format: "csv"}.Run(func(p *flow.Pipeline) {
		text := func(w *whole) string { return w.Text }
		flow.Write(dedup.Near(flow.Read[whole](p), text, text, 0.8).Duplicates())
		line := func(line *string) string { return *line }
		flow.WriteTo(dedup.Exact(flow.Lines(p), line, func(*string) string { return "" }).Kept(), "lines")
	}, flowtest.JSONLines(input))
	if err != nil {
		t.Fatal(err)
	}
	if want := "n,text,tags,duplicate_of\n2,a,[],a\n"; got.Text != want {
		t.Errorf("got %q, want %q", got.Text, want)
	}
	if lines := flowtest.RowsOf[string](got.Outputs["lines"]); len(lines) != 1 || !strings.HasPrefix(input, lines[0]) {
		t.Errorf("got the lines %q, want the first", lines)
	}
}
