package flow_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/big"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"google.golang.org/grpc/binarylog/grpc_binarylog_v1"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// wantText runs a pipeline, whose output or error must be what is wanted. An error need only hold that.
func wantText(t *testing.T, o flowtest.Options, build func(*flow.Pipeline), want string, inputs ...flowtest.Input) {
	t.Helper()
	got, err := o.Run(build, inputs...)
	if cause, isError := strings.CutPrefix(want, "error: "); isError && !strings.Contains(fmt.Sprint(err), cause) || !isError && (err != nil || got.Text != want) {
		t.Errorf("got  %v, %v\nwant %q", got, err, want)
	}
}

var asCSV, asJSON = flowtest.Options{Format: "csv"}, flowtest.Options{Format: "jsonl"}

// shuffled passes rows through a shuffle, in their order.
func shuffled[T any](p *flow.Pipeline) {
	flow.Write(flow.Sort(flow.Read[T](p), func(*T) int { return 0 }))
}

type level int

func (l level) MarshalJSON() ([]byte, error) { return json.Marshal([]string{"info", "warn"}[l]) }

func (l *level) UnmarshalJSON(text []byte) error {
	if *l = map[string]level{`"warn"`: 1}[string(text)]; *l == 0 && string(text) != `"info"` {
		return fmt.Errorf("no level is %s", text)
	}
	return nil
}

type Origin struct {
	Host  string `json:"host"`
	Level string `json:"level"` // hidden by the entry's own
}

type Trace struct {
	TraceID string `json:"trace_id"`
}

type entry struct {
	Origin
	*Trace
	Level   level           `json:"level"`
	At      time.Time       `json:"at"`
	Took    time.Duration   `json:"took"`
	Err     string          `json:"err,omitempty"`
	Done    time.Time       `json:"done,omitzero"`
	Attrs   map[string]any  `json:"attrs,omitempty"`
	Payload any             `json:"payload"`
	Raw     json.RawMessage `json:"raw,omitempty"`
	Big     *big.Int        `json:"big,omitempty"`
	Context context.Context `json:"-"`
}

func TestAServicesOwnStructWorksAsItIs(t *testing.T) {
	at := time.Date(2026, 3, 1, 9, 30, 0, 5, time.FixedZone("", 19800))
	var lines string
	for _, e := range []entry{
		{Origin: Origin{Host: "a"}, At: at},
		{Origin{Host: "b"}, &Trace{"t1"}, 1, at, 90 * time.Second, "x", at, map[string]any{"id": int64(912345678901234567), "n": []any{1.5, nil, "s"}}, "text", []byte(`{"k":1.0}`), big.NewInt(9), nil},
	} {
		line, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		lines += string(line) + "\n"
	}
	wantText(t, asJSON, shuffled[entry], lines, flowtest.JSONLines(lines))
	cells, err := asCSV.Run(shuffled[entry], flowtest.JSONLines(lines))
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, asJSON, shuffled[entry], lines, flowtest.CSV(cells.Text))
	wantText(t, asJSON, shuffled[map[string]any], `{"a":[1,{"b":12345678901234567890}]}`+"\n", flowtest.JSONLines(`{"a":[1.0,{"b":12345678901234567890}]}`))
}

func TestAProtobufMessageWorksAsItIs(t *testing.T) {
	const want = `{"timestamp":"2026-03-01T09:30:00Z","call_id":"18446744073709551615","type":"EVENT_TYPE_CLIENT_MESSAGE","message":{"length":2,"data":"aGk="},"payload_truncated":true}` + "\n"
	type message = *grpc_binarylog_v1.GrpcLogEntry
	inputs := []flowtest.Input{
		flowtest.JSONLines(want),
		flowtest.JSONLines(`{"timestamp":{"seconds":1772357400},"callId":18446744073709551615,"type":3,"Payload":{"Message":{"length":2,"data":"aGk="}},"payload_truncated":true,"new":1}`),
	}
	cells, err := asCSV.Run(shuffled[message], inputs[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, in := range append(inputs, flowtest.CSV(cells.Text)) {
		wantText(t, asJSON, shuffled[message], want, in)
	}
	wantText(t, asJSON, shuffled[struct{ Entry message }], `{"entry":`+strings.TrimSpace(want)+"}\n", flowtest.JSONLines(`{"entry":`+strings.TrimSpace(want)+"}"))
	wantText(t, asJSON, shuffled[message], "error: a value of grpc.binarylog.v1.GrpcLogEntry.EventType", flowtest.JSONLines(`{"type":"EVENT_TYPE_NEW"}`))
}

func sortedBy[K any](p *flow.Pipeline) {
	type row struct{ V K }
	flow.Write(flow.Sort(flow.Read[row](p), func(r *row) K { return r.V }))
}

type stamp time.Time

func TestKeysSortByValue(t *testing.T) {
	for _, c := range []struct {
		build func(*flow.Pipeline)
		want  string
	}{
		{sortedBy[*big.Int], "-4722366482869645213696 -20 -3 0 9 10 4722366482869645213696"},
		{sortedBy[decimal.Decimal], "-10.5 -10.25 -0.001 0.00 0.09 0.1 9.99 10 100.0"},
		{sortedBy[json.Number], "-1e3 -2 9 10 1e2"},
		{sortedBy[stamp], "2026-01-01T00:00:00.9Z 2026-01-02T05:00:00+09:00 2026-01-02T00:00:00.5Z"},
		{sortedBy[netip.Addr], "9.0.0.1 10.0.0.1 ::1 2001:db8::1"},
	} {
		values := strings.Fields(c.want)
		slices.Reverse(values)
		wantText(t, flowtest.Options{}, c.build, strings.ReplaceAll(c.want, " ", "\n")+"\n", flowtest.CSV("v\n"+strings.Join(values, "\n")))
	}
	wantText(t, flowtest.Options{}, sortedBy[*big.Rat], "error: big.Rat has its own way to compare")
	wantText(t, flowtest.Options{}, func(p *flow.Pipeline) {
		flow.Write(flow.Top(flow.Lines(p), 1, func(*string) url.Values { return nil }))
	}, "error: cannot be in a key")
	wantText(t, flowtest.Options{}, sortedBy[version], "error: cannot know the order of flow_test.version")
}

type version struct{ parts string }

func (v version) MarshalText() ([]byte, error) { return []byte(v.parts), nil }

func (v *version) UnmarshalText(text []byte) error { v.parts = string(text); return nil }

func TestAKeyComesBackAsItsFirstRowHadIt(t *testing.T) {
	type key struct {
		At    time.Time
		Price decimal.Decimal
	}
	self := func(k *key) key { return *k }
	inputs := []flowtest.Input{flowtest.CSV("at,price\n2026-03-01 00:00+01,1.50\n2026-02-28 23:00,1.5"), flowtest.CSV("at,price\n2026-03-01 04:30+05:30,1.500")}
	for want, build := range map[string]func(*flow.Pipeline){
		"\t3\n": func(p *flow.Pipeline) {
			flow.Write(flow.Aggregate(flow.Read[key](p), self, func(n *agg.Count, _ *key) { n.Add(1) }))
		},
		"\t1\n": func(p *flow.Pipeline) {
			flow.Write(flow.Aggregate(flow.Read[key](p), self, func(d *agg.Distinct, k *key) { d.Add(k.Price.String()) }))
		},
		"\t1.50 1.5 1.500\n": func(p *flow.Pipeline) {
			flow.Write(flow.Group(flow.Read[key](p), self, func(k key, rows iter.Seq[*key], emit func(flow.Keyed[key, string])) error {
				var prices []string
				for r := range rows {
					prices = append(prices, r.Price.StringFixed(-r.Price.Exponent()))
				}
				emit(flow.Keyed[key, string]{Key: k, Value: strings.Join(prices, " ")})
				return nil
			}))
		},
		"\n": func(p *flow.Pipeline) { flow.Write(flow.Distinct(flow.Read[key](p))) },
	} {
		wantText(t, flowtest.Options{}, build, "2026-03-01T00:00:00+01:00\t1.50"+want, inputs...)
	}
}

func TestAZoneKeepsItsRulesThroughAShuffle(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var times []time.Time
	var want string
	for _, zone := range []*time.Location{berlin, time.FixedZone("CET", 3600), time.FixedZone("", -90), time.UTC, time.Local} {
		times = append(times, time.Date(2026, 1, 15, 12, 0, 0, 0, zone))
		want += times[len(times)-1].AddDate(0, 6, 0).String() + "\n"
	}
	wantText(t, flowtest.Options{}, func(p *flow.Pipeline) {
		rows := flow.FlatMap(flow.Lines(p), func(_ *string, emit func(time.Time)) error {
			for _, at := range times {
				emit(at)
			}
			return nil
		})
		flow.Write(flow.Map(flow.Sort(rows, func(*time.Time) int { return 0 }), func(at *time.Time) (string, error) { return at.AddDate(0, 6, 0).String(), nil }))
	}, want, flowtest.Lines("x"))
}

func TestANullKeyMatchesNothing(t *testing.T) {
	type row struct {
		ID    string
		Email *string
	}
	type key struct{ Email *string }
	email := func(r *row) key { return key{r.Email} }
	inputs := []flowtest.Input{flowtest.CSV("id,email\nl1,a\nl2,\nl3,\"\"").Tagged("left"), flowtest.CSV("id,email\nr1,a\nr2,\nr3,\"\"\nr4,").Tagged("right")}
	pair := func(l, r *row) string { return l.ID + "-" + cmp.Or(r, &row{}).ID }
	ids := func(rows *flow.Rows[row]) *flow.Rows[string] {
		return flow.Map(rows, func(r *row) (string, error) { return r.ID, nil })
	}
	for want, join := range map[string]func(l, r *flow.Rows[row]) *flow.Rows[string]{
		"l1-r1\nl3-r3\n":      func(l, r *flow.Rows[row]) *flow.Rows[string] { return flow.Join(l, r, email, email, pair) },
		"l1-r1\nl2-\nl3-r3\n": func(l, r *flow.Rows[row]) *flow.Rows[string] { return flow.LeftJoin(l, r, email, email, pair) },
		"l1\nl3\n":            func(l, r *flow.Rows[row]) *flow.Rows[string] { return ids(flow.SemiJoin(l, r, email, email)) },
		"l2\n":                func(l, r *flow.Rows[row]) *flow.Rows[string] { return ids(flow.AntiJoin(l, r, email, email)) },
	} {
		for _, lookupSize := range []int64{1, 1 << 20} {
			wantText(t, flowtest.Options{LookupSize: lookupSize}, func(p *flow.Pipeline) {
				flow.Write(flow.Sort(join(flow.Read[row](p, "left"), flow.Read[row](p, "right")), func(s *string) string { return *s }))
			}, want, inputs...)
		}
	}
}

func TestNamesAreMatchedAlikeInEveryFormat(t *testing.T) {
	type row struct {
		P        string  `mrt:"p"`
		Upper    *string `mrt:"P"`
		ID       *int
		LogLevel string
		HTTP     struct{ Status int }
		Region   string
	}
	const want = "1\t\t\terror\t200\tnorth east\n"
	for _, in := range []flowtest.Input{
		flowtest.JSONLines(`{"p":"1","_id":5,"log.level":"error","http.status":200}`),
		flowtest.JSONLines(`{"Log-Level":"info","log_level":"error","LOG_LEVEL":"warn","p":"1","Http":{"STATUS":200}}`),
		flowtest.CSV("p,_id,Log Level,HTTP Status\n1,5,error,200"),
		flowtest.CSV("p,logLevel,http.status,region\n1,error,200,north east").At("region=west/a"),
	} {
		if in.Path() == "" {
			in = in.At("Region=north%20east/a")
		}
		wantText(t, flowtest.Options{}, copyRows[row], want, in)
	}
	wantText(t, flowtest.Options{}, copyRows[row], `error: field P ("p") is missing`, flowtest.JSONLines(`{"P":"1"}`))
	wantText(t, flowtest.Options{}, copyRows[sale], `error: both "SHOP" and "sHop"`, flowtest.JSONLines(`{"SHOP":"a","sHop":"b","cents":1}`))
	wantText(t, flowtest.Options{}, copyRows[sale], `error: both "SHOP" and "sHop"`, flowtest.CSV("SHOP,sHop,cents\na,b,1"))
	wantText(t, flowtest.Options{}, copyRows[row], "error: input.columns", sdktest.CSVOptions{NoHeader: true}.CSV("", "1,2,3,4,5,6"))
}

func TestATypesOwnNullIsNull(t *testing.T) {
	type row struct {
		ID    string
		Price decimal.NullDecimal
	}
	price := func(r *row) decimal.NullDecimal { return r.Price }
	rows := flowtest.CSV("id,price\na,\nb,0")
	wantText(t, asCSV, copyRows[row], "id,price\na,\nb,0\n", rows)
	wantText(t, asCSV, func(p *flow.Pipeline) {
		flow.Write(flow.SemiJoin(flow.Read[row](p, "left"), flow.Read[row](p, "right"), price, price))
	}, "id,price\nb,0\n", rows.Tagged("left"), rows.Tagged("right"))
}

func TestAStructBehindAPointerIsWholeOrNil(t *testing.T) {
	type row struct {
		X   int
		Req *struct {
			Route string
			N     int
		}
	}
	wantText(t, asJSON, copyRows[row], `{"x":1,"req":null}`+"\n"+`{"x":2,"req":{"route":"r","n":0}}`+"\n", flowtest.CSV("req.route,req.n,x\n,NA,1\nr,0,2"))
	wantText(t, asJSON, copyRows[row], `error: field Req.N ("req.n") is empty`, flowtest.CSV("req.route,req.n,x\nr,,2"))
	wantText(t, asJSON, copyRows[row], `error: there is no column for field Req.N`, flowtest.CSV("req.route,x\nr,2"))
	wantText(t, asJSON, copyRows[struct {
		row
		flow.Rest
	}], `error: make it a plain struct`, flowtest.JSONLines(`{"req":{"route":"r","n":1,"z":1},"x":1}`))
}

func TestTheLastOfARepeatedKeyCounts(t *testing.T) {
	type row struct {
		A int `mrt:"a,optional"`
	}
	wantText(t, asCSV, copyRows[row], "a\n0\n2\n", flowtest.JSONLines(`{"a":1,"a":null}`+"\n"+`{"a":null,"a":2}`))
	wantText(t, asCSV, copyRows[struct{ A int }], "error: missing or null", flowtest.JSONLines(`{"a":1,"a":null}`))
	wantText(t, asCSV, copyRows[flow.Rest], "a\n2\n", flowtest.JSONLines(`{"a":1,"a":2}`))
	wantText(t, asJSON, copyRows[flow.Rest], `{"a":2}`+"\n", flowtest.JSONLines(`{"a":1,"a":2}`))
}

func TestReadingACopyOfADistinctLeavesItAlone(t *testing.T) {
	var original agg.Distinct
	for name := range strings.FieldsSeq("cy dolores dolores dolores cy eve cy cy eve cy dolores dolores dolores") {
		original.Add(name)
	}
	for range 3 {
		if other := original; other.Value() != 3 {
			t.Errorf("counted %d of 3", other.Value())
		}
	}
}

func TestAPartialExactAggregateCannotBeMerged(t *testing.T) {
	type both struct{ A, B agg.Distinct }
	wantText(t, asCSV, func(p *flow.Pipeline) {
		flow.Write(flow.Total(flow.Lines(p), func(s *both, line *string) { s.A.Add(*line); s.B.Merge(&s.A) }).Rows())
	}, "error: it read an aggregate while adding to it", flowtest.Lines("x\ny"))
}

func TestCSVKeepsNullAndEmptyApart(t *testing.T) {
	wantText(t, asJSON, copyRows[struct{ A, B any }], `{"a":"","b":null}`+"\n", flowtest.CSV("a,b\n\"\",\n"))
	type pair struct{ A, B *string }
	type single struct{ A *string }
	type counted struct{ A int }
	wantText(t, asCSV, copyRows[pair], "a,b\n,\n\"\",\nx,\"\"\n", flowtest.CSV("a,b\n,\n\n\"\",\nx,\"\"\n"))
	wantText(t, asCSV, copyRows[single], "a\nx\n\n\"\"\n", flowtest.CSV("a\r\nx\r\n\r\n\"\"\r\n"))
	wantText(t, asCSV, copyRows[counted], "a\n1\n", flowtest.CSV("a,b\n1,2\n,\n"))
}

func TestOutputsRefuseWhatTheyCannotHold(t *testing.T) {
	type times struct {
		Seconds time.Time     `mrt:"seconds,layout=unix"`
		Nanos   time.Time     `mrt:"nanos,optional,layout=unixnano"`
		Took    time.Duration `mrt:"took,optional,unit=s"`
	}
	const line = `{"seconds":-0.25,"nanos":1772357400000000001,"took":-1.5}` + "\n"
	wantText(t, asJSON, copyRows[times], line, flowtest.JSONLines(line))
	wantText(t, asCSV, copyRows[times], "error: nanoseconds can count", flowtest.JSONLines(`{"seconds":1}`))
	wantText(t, asCSV, copyRows[struct{ V string }], "v\nf\xfcr\n", flowtest.JSONLines("{\"v\":\"f\xfcr\"}"))
	for _, build := range []func(*flow.Pipeline){copyRows[struct{ V string }], copyRows[struct{ V any }], copyRows[flow.Rest], copyRows[string], copyRows[struct{ V json.RawMessage }]} {
		wantText(t, asJSON, build, "error: input.encoding", flowtest.JSONLines("{\"v\":\"f\xfcr\"}"))
	}
}

func TestExactAggregatesOfManyValues(t *testing.T) {
	type figures struct {
		Users  agg.Distinct
		Median agg.Median
		All    agg.Quantiles
	}
	numbers := func(p *flow.Pipeline) *flow.Rows[int] {
		return flow.FlatMap(flow.Lines(p), func(_ *string, emit func(int)) error {
			for n := range 100_000 {
				emit(n)
			}
			return nil
		})
	}
	add := func(f *figures, n *int) {
		f.Users.Add(fmt.Sprint("user", *n))
		f.Median.Add(float64(*n))
		f.All.Add(float64(*n))
	}
	inputs := []flowtest.Input{flowtest.Lines("a"), flowtest.Lines("b")}
	byFew := func(p *flow.Pipeline) *flow.Rows[flow.Keyed[bool, figures]] {
		return flow.Aggregate(numbers(p), func(n *int) bool { return *n < 10 }, add)
	}
	wantText(t, flowtest.Options{}, func(p *flow.Pipeline) { flow.Write(flow.Total(numbers(p), add).Rows()) }, "100000\t49999\t49999\t89999\t94999\t98999\n", inputs...)
	at := func(share float64) func(*flow.Pipeline) {
		return func(p *flow.Pipeline) {
			sorted := flow.Sort(byFew(p), func(k *flow.Keyed[bool, figures]) bool { return k.Key })
			flow.Write(flow.Map(sorted, func(k *flow.Keyed[bool, figures]) (string, error) {
				return fmt.Sprint(k.Value.Users.Value(), k.Value.All.At(share)), nil
			}))
		}
	}
	wantText(t, flowtest.Options{}, at(0.9999), "99990 99990\n10 9\n", inputs...)
	wantText(t, flowtest.Options{}, at(1.0/3), "error: agg.ApproxQuantiles estimates any", inputs...)
	rollUp := func(onlyFew bool) func(*flow.Pipeline) {
		return func(p *flow.Pipeline) {
			some := flow.Filter(byFew(p), func(k *flow.Keyed[bool, figures]) bool { return k.Key || !onlyFew })
			flow.Write(flow.Total(some, func(d *agg.Distinct, k *flow.Keyed[bool, figures]) { d.Add("more"); d.Merge(&k.Value.Users) }).Rows())
		}
	}
	wantText(t, flowtest.Options{}, rollUp(true), "11\n", inputs...)
	wantText(t, flowtest.Options{}, rollUp(false), "error: agg.ApproxDistinct", inputs...)
}
