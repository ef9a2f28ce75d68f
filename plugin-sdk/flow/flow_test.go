package flow_test

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

type sale struct {
	Shop  string
	Cents int
}

var sales = []flowtest.Input{flowtest.CSV("shop,cents\nb,5\na,10\nb,-2\n"), flowtest.JSONLines(`{"shop":"c","cents":10}` + "\n" + `{"Cents":5,"SHOP":"b"}`)}

func shop(s *sale) string { return s.Shop }
func cents(s *sale) int   { return s.Cents }

// trail is an aggregate of the user's own, which shows the order of its merges.
type trail struct{ seen []int }

func (t *trail) Merge(other *trail) { t.seen = append(t.seen, other.seen...) }
func (t *trail) Value() string      { return fmt.Sprint(t.seen) }

func totals(rows *flow.Rows[sale]) *flow.Rows[flow.Keyed[string, agg.Sum[int]]] {
	return flow.Aggregate(rows, shop, func(sum *agg.Sum[int], s *sale) { sum.Add(s.Cents) })
}

func joinCents(name string, rows iter.Seq[*sale], emit func(string)) error {
	for s := range rows {
		name += " " + strconv.Itoa(s.Cents)
	}
	emit(name)
	return nil
}

func TestSteps(t *testing.T) {
	for want, steps := range map[string]func(*flow.Rows[sale]){
		"b~5|a~10|b~-2|c~10|b~5|": flow.Write[sale],
		"a~10|b~8|c~10|":          func(r *flow.Rows[sale]) { flow.Write(totals(r)) },
		"a~[10]|b~[5 -2 5]|c~[10]|": func(r *flow.Rows[sale]) {
			flow.Write(flow.Aggregate(r, shop, func(t *trail, s *sale) { t.seen = append(t.seen, s.Cents) }))
		},
		"5.6|": func(r *flow.Rows[sale]) {
			flow.Write(flow.Aggregate(r, func(*sale) struct{} { return struct{}{} }, func(m *agg.Mean[int], s *sale) { m.Add(s.Cents) }))
		},
		"A|C|": func(r *flow.Rows[sale]) {
			large := flow.Filter(r, func(s *sale) bool { return s.Cents > 5 })
			flow.Write(flow.Map(large, func(s *sale) (string, error) { return strings.ToUpper(s.Shop), nil }))
		},
		"-10|-5|-2|2|5|10|": func(r *flow.Rows[sale]) {
			flow.Write(flow.Distinct(flow.FlatMap(r, func(s *sale, emit func(int)) error { emit(s.Cents); emit(-s.Cents); return nil })))
		},
		"a 10|b 5 -2 5|c 10|": func(r *flow.Rows[sale]) { flow.Write(flow.Group(r, shop, joinCents)) },
		"a 10|b -2 5 5|c 10|": func(r *flow.Rows[sale]) { flow.Write(flow.GroupSorted(r, shop, cents, joinCents)) },
		"b~-2|b~5|a~10|":      func(r *flow.Rows[sale]) { flow.Write(flow.DistinctBy(r, cents)) },
		"a~10|c~10|b~5|":      func(r *flow.Rows[sale]) { flow.Write(flow.Top(r, 3, cents)) },
		"c~10|b~5|b~-2|b~5|a~10|": func(r *flow.Rows[sale]) {
			flow.Write(flow.Sort(r, func(s *sale) flow.Descending[string] { return flow.Desc(s.Shop) }))
		},
		"a~10|c~10|": func(r *flow.Rows[sale]) {
			flow.Write(flow.Top(totals(r), 2, func(k *flow.Keyed[string, agg.Sum[int]]) int { return k.Value.Value() }))
		},
	} {
		got, err := flowtest.Run(func(p *flow.Pipeline) { steps(flow.Read[sale](p)) }, sales...)
		if err != nil || strings.NewReplacer("\t", "~", "\n", "|").Replace(got.Text) != want {
			t.Errorf("got %+v, %v; want %q", got, err, want)
		}
	}
}

func TestTopOfManyRowsKeepsTheFirstOfEquals(t *testing.T) {
	var rows []sale
	for i := range 3000 {
		rows = append(rows, sale{strconv.Itoa(i), i * 7919 % 100})
	}
	got, err := flowtest.Run(func(p *flow.Pipeline) { flow.Write(flow.Top(flow.Read[sale](p), 45, cents)) }, flowtest.Rows(rows[:2000]...), flowtest.Rows(rows[2000:]...))
	slices.SortStableFunc(rows, func(a, b sale) int { return b.Cents - a.Cents })
	if err != nil || !slices.Equal(flowtest.RowsOf[sale](got), rows[:45]) {
		t.Errorf("got %+v, %v; want %v", got, err, rows[:45])
	}
}

func TestKeysThatDifferInOneByteStayApart(t *testing.T) {
	var rows []sale
	for length := range 40 {
		rows = append(rows, sale{strings.Repeat("a", length), 1})
		for at := range length {
			rows = append(rows, sale{strings.Repeat("a", at) + "b" + strings.Repeat("a", length-at-1), 1})
		}
	}
	got, err := flowtest.Run(func(p *flow.Pipeline) { flow.Write(totals(flow.Read[sale](p))) }, flowtest.Rows(slices.Concat(rows, rows)...))
	if err != nil || strings.Count(got.Text, "\t2\n") != len(rows) {
		t.Errorf("got %+v, %v; want %d sums of 2", got, err, len(rows))
	}
}

type visit struct {
	UserID int
	Route  string    `mrt:"request.route"`
	Day    time.Time `mrt:"day,layout=2006-01-02"`
	At     time.Time `mrt:"at,layout=unixmilli"`
	Tags   []string
	Paid   bool
	Ratio  *float64
	Note   string `mrt:"note,optional"`
	Date   string `mrt:"dt,folder"`
	Offset int64  `mrt:",offset"`
	Unread string `mrt:"-"`
}

func copyRows[T any](p *flow.Pipeline) { flow.Write(flow.Read[T](p)) }

func TestRowsInAndOut(t *testing.T) {
	const inJSON = `{"user_id":7,"request":{"route":"/a,\"b\""},"day":"2026-03-01","at":1500,"tags":["x"],"paid":true`
	const header, inCSV = "user_id,request.route,day,at,tags,paid,ratio", `7,"/a,""b""",2026-03-01,1500,"[""x""]",true,`
	want := visit{UserID: 7, Route: `/a,"b"`, Day: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), At: time.UnixMilli(1500).UTC(), Tags: []string{"x"}, Paid: true, Date: "a b"}
	for offset, input := range map[int64]flowtest.Input{
		0:                      sdktest.JSONLines("/logs/dt=a%20b/1", inJSON+"}"),
		int64(len(header)) + 1: sdktest.CSV("/logs/dt=a%20b/2", header+"\n"+inCSV),
	} {
		want.Offset = offset
		for format, text := range map[string]string{
			"text":  "7\t/a,\"b\"\t2026-03-01\t1500\t[\"x\"]\ttrue\t\t\ta b\t%d\n",
			"csv":   header + ",note,dt,offset\n" + inCSV + `,"",a b,%d` + "\n",
			"jsonl": inJSON + `,"ratio":null,"note":"","dt":"a b","offset":%d}` + "\n",
		} {
			got, err := flowtest.Options{Format: format}.Run(copyRows[visit], input)
			if err != nil {
				t.Fatal(err)
			}
			if rows := flowtest.RowsOf[visit](got); got.Text != fmt.Sprintf(text, offset) || !reflect.DeepEqual(rows, []visit{want}) {
				t.Errorf("as %s:\ngot  %s%+v\nwant %s%+v", format, got.Text, rows, text, want)
			}
		}
	}
}

func TestKeptRowsStayValid(t *testing.T) {
	var kept []visit
	var lines strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&lines, `{"user_id":%d,"request":{"route":"%[1]d"},"day":"2026-03-01","at":0,"tags":["%[1]d"],"paid":true,"ratio":%[1]d}`+"\n", i)
	}
	_, err := flowtest.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Filter(flow.Read[visit](p), func(v *visit) bool { kept = append(kept, *v); return false }))
	}, sdktest.JSONLines("/dt=1/a", lines.String()))
	if err != nil || len(kept) != 2000 {
		t.Fatal(len(kept), err)
	}
	for i, v := range kept {
		if n := strconv.Itoa(i); v.Route != n || v.Tags[0] != n || *v.Ratio != float64(i) {
			t.Fatalf("row %d has become %+v", i, v)
		}
	}
}

func TestParamsCountersAndSideFiles(t *testing.T) {
	loads := 0
	got, err := flowtest.Options{Params: "least = 6", Files: map[string]string{"closed": "c"}}.Run(func(p *flow.Pipeline) {
		var params struct{ Least int }
		p.Params(&params)
		dropped := p.Counter("dropped")
		closed := flow.Setup(p, func(t *sdk.Task) ([]byte, error) {
			loads++
			path, err := t.Path("closed")
			if err != nil {
				return nil, err
			}
			return os.ReadFile(path)
		})
		flow.Write(flow.Filter(flow.Read[sale](p), func(s *sale) bool {
			keep := s.Shop != string(closed()) && s.Cents >= params.Least
			if !keep {
				dropped.Add(1)
			}
			return keep
		}))
	}, sales...)
	if err != nil || got.Text != "a\t10\n" || got.Counters["dropped"] != 4 || loads != len(sales) {
		t.Errorf("got %+v, %v after %d loads", got, err, loads)
	}
}

func TestBadRecordsNameTheirField(t *testing.T) {
	for want, input := range map[string]flowtest.Input{
		`field Cents ("cents") is missing or null`:                  flowtest.JSONLines(`{"shop":"a"}`),
		`field Cents ("cents") is "five", which is not an integer`:  flowtest.JSONLines(`{"shop":"a","cents":"five"}`),
		`field Cents ("cents") is 1.5, which is not a whole number`: flowtest.JSONLines(`{"shop":"a","cents":1.5}`),
		`[1] is not a JSON object`:                                  flowtest.JSONLines(`[1]`),
		`field Cents ("cents") is "x", which is not an integer`:     flowtest.CSV("shop,cents\na,x"),
		`field Cents ("cents") is empty`:                            flowtest.CSV("shop,cents\na,"),
		`there is no column for field Cents ("cents") among ["shop`: flowtest.CSV("shop,price\na,1"),
	} {
		_, err := flowtest.Run(copyRows[sale], input)
		if message := fmt.Sprint(err); !strings.HasPrefix(message, "step read (flow_test.go:") || !strings.Contains(message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestMistakesNameTheirStep(t *testing.T) {
	refuse := func(*sale) (int, error) { return 0, errors.New("no good") }
	twice := func(s *sale, emit func(sale)) error { emit(*s); emit(*s); return nil }
	for want, steps := range map[string]func(*flow.Rows[sale]){
		`^step price \(flow_test.go:\d+\): .*no good`:         func(r *flow.Rows[sale]) { flow.Write(flow.Map(flow.FlatMap(r, twice), refuse).Named("price")) },
		`^step sort .*slice bounds`:                           func(r *flow.Rows[sale]) { flow.Write(flow.Sort(r, func(s *sale) string { return s.Shop[:9] })) },
		`^step aggregate .*int cannot be merged`:              func(r *flow.Rows[sale]) { flow.Write(flow.Aggregate(r, shop, func(n *int, _ *sale) { *n++ })) },
		`^step sort .*has no order`:                           func(r *flow.Rows[sale]) { flow.Write(flow.Sort(r, func(*sale) map[int]int { return nil })) },
		`^step write-2 .*another step writes the same output`: func(r *flow.Rows[sale]) { flow.Write(r); flow.Write(r) },
		`^step distinct .*another step is named`:              func(r *flow.Rows[sale]) { flow.Write(flow.Distinct(r).Named("read")) },
		`^the pipeline writes nothing`:                        func(r *flow.Rows[sale]) { totals(r) },
	} {
		_, err := flowtest.Run(func(p *flow.Pipeline) { steps(flow.Read[sale](p)) }, sales...)
		if !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
