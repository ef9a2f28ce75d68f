package job_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/runtime/job"
)

// eventsVariable makes the test binary, as a plugin, serve joinEvents.
const eventsVariable = "MRT_TEST_EVENTS"

// An event's number, time and address all sort alike, so SQL needs only the number.
type event struct {
	N       int64
	Key     *string
	Number  *int64
	Time    *time.Time
	Address *netip.Addr
}

// joinEvents writes the numbers of the rows that each join pairs, with 0 for none.
func joinEvents(p *flow.Pipeline) {
	var params struct{ Unlucky string }
	p.Params(&params)
	pair := func(l, r *event) string {
		numbers := fmt.Sprint(numberOf(l), ",", numberOf(r))
		if numbers == params.Unlucky {
			flow.Fail(errUnlucky)
		}
		return numbers
	}
	key, number := func(e *event) *string { return e.Key }, func(e *event) *int64 { return e.Number }
	at, address := func(e *event) *time.Time { return e.Time }, func(e *event) *netip.Addr { return e.Address }
	backwards := func(e *event) flow.Descending[*int64] { return flow.Desc(e.Number) }
	left, right := flow.Read[event](p, "left"), flow.Read[event](p, "right")
	flow.WriteTo(flow.AsOfJoin(left, right, address, address, pair).Named("address"), "address")
	if params.Unlucky != "" {
		return
	}
	flow.WriteTo(flow.FullJoin(left, right, number, number, pair), "full")
	flow.WriteTo(flow.AsOfJoinBy(left, right, key, key, number, number, pair), "number")
	flow.WriteTo(flow.AsOfJoinBy(left, right, key, key, at, at, pair), "time")
	flow.WriteTo(flow.AsOfJoinBy(left, right, key, key, backwards, backwards, pair), "next")
	flow.WriteTo(flow.AsOfJoinBy(left, left, key, key, number, number, pair), "self")
}

func numberOf(e *event) int64 {
	if e == nil {
		return 0
	}
	return e.N
}

// randomEvents has keys that begin with one another, a hot key, a hot moment, and nulls.
func randomEvents(random *rand.Rand, rows, hotShare int) string {
	var text strings.Builder
	for n := 1; n <= rows; n++ {
		key := []string{`null`, `""`, `"a"`, `"a"`, `"a"`, `"a"`, `"aa"`, `"a\u0000"`, fmt.Sprintf(`"k%d"`, random.IntN(30))}[random.IntN(9)]
		number := random.IntN(600) - 300
		if random.IntN(hotShare) == 0 {
			number = 7
		}
		if random.IntN(20) == 0 {
			fmt.Fprintf(&text, `{"n": %d, "key": %s}`+"\n", n, key)
			continue
		}
		at := time.Unix(int64(number)*1800, 0).In(time.FixedZone("", (random.IntN(25)-12)*3600))
		address := fmt.Sprintf("10.0.%d.%d", (number+300)/256, (number+300)%256)
		if number > 200 {
			address = fmt.Sprintf("::%x", number)
		}
		fmt.Fprintf(&text, `{"n": %d, "key": %s, "number": %d, "time": %q, "address": %q}`+"\n", n, key, number, at.Format(time.RFC3339), address)
	}
	return text.String()
}

func eventsSpec(t *testing.T, seed uint64, lookupSize string) (s tables, dir string) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
	s = pipelineSpec(testPlugin())
	s["env"], s["output"] = table{eventsVariable: "1"}, table{"path": "out", "format": "text", "manifest": true}
	s["pipeline"]["lookup_size"], s["reduce"]["tasks"] = lookupSize, 5
	for i, side := range []string{"left", "right"} {
		path := filepath.Join(dir, side+".jsonl")
		writeFile(t, path, randomEvents(random, []int{2000, 400}[i], []int{2, 100}[i]))
		s[fmt.Sprint("input ", i)] = table{"tag": side, "paths": []string{path}, "format": "jsonl", "split_max": "128KiB"}
	}
	return s, dir
}

// DuckDB leaves open which of several rows at one time it takes, so it is given only the last of them.
// Version 1.5.1 finds a match for a null time if the row has a key, so such rows lose their keys.
func pairsByDuckDB(t *testing.T, dir string) map[string][]string {
	const read = "select n, number, if(number is null, null, key) as key from read_json('%s.jsonl', columns = {n: 'bigint', key: 'varchar', number: 'bigint'})"
	asOf := func(right, by, condition string) string {
		return fmt.Sprintf("l asof left join (from %s qualify n = max(n) over (partition by %s)) r on %s", right, by, condition)
	}
	keyed := asOf("r", "key, number", "l.key = r.key and l.number >= r.number")
	sql := fmt.Sprintf("create table l as %s; create table r as %s;", fmt.Sprintf(read, "left"), fmt.Sprintf(read, "right"))
	for name, join := range map[string]string{
		"full": "l full outer join r on l.number = r.number", "number": keyed, "time": keyed,
		"address": asOf("r", "number", "l.number >= r.number"),
		"next":    asOf("r", "key, number", "l.key = r.key and l.number <= r.number"),
		"self":    asOf("l", "key, number", "l.key = r.key and l.number >= r.number"),
	} {
		sql += fmt.Sprintf("select '%s', coalesce(l.n, 0), coalesce(r.n, 0) from %s;", name, join)
	}
	pairs := map[string][]string{}
	for _, line := range slices.Sorted(strings.Lines(peertest.DuckDB(t, dir, sql))) {
		name, pair, _ := strings.Cut(line, ",")
		pairs[name] = append(pairs[name], pair)
	}
	return pairs
}

func TestFullAndAsOfJoinsAgreeWithDuckDB(t *testing.T) {
	t.Parallel()
	for method, lookupSize := range map[string]string{"lookup": "16MiB", "partition": "0"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			s, dir := eventsSpec(t, uint64(len(method)), lookupSize)
			want, m := pairsByDuckDB(t, dir), succeed(t, writeSpec(t, dir, s))
			got := map[string][]string{}
			for _, part := range m.Parts {
				text, err := os.ReadFile(filepath.Join(m.Output, part.Name))
				must(t, err)
				got[part.Named] = slices.AppendSeq(got[part.Named], strings.Lines(string(text)))
				if part.Named == "address" && method == "partition" && part.Records > 700 {
					t.Errorf("with no key and a hot address, one task has %d of the 2000 rows", part.Records)
				}
			}
			for name, pairs := range got {
				slices.Sort(pairs)
				if !slices.Equal(pairs, want[name]) {
					extra := slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool { return slices.Contains(want[name], pair) })
					t.Errorf("%s has %d pairs and DuckDB %d, which lacks %q", name, len(pairs), len(want[name]), extra[:min(len(extra), 8)])
				}
			}
			if len(got) != 6 || slices.ContainsFunc(m.Pipeline.Joins, func(j job.Join) bool { return j.Method != method }) {
				t.Errorf("there are %d outputs, of the joins %+v", len(got), m.Pipeline.Joins)
			}
		})
	}
}

// The left row that fails lies in a later range than its match.
func TestAPairOfAShuffledAsOfJoinIsReplayed(t *testing.T) {
	t.Parallel()
	tables, dir := eventsSpec(t, 1, "0")
	writeFile(t, filepath.Join(dir, "right.jsonl"), `{"n": 1, "address": "1.1.1.1"}`)
	var left strings.Builder
	for n := 1; n <= 200; n++ {
		fmt.Fprintf(&left, `{"n": %d, "address": "2.2.2.%d"}`+"\n", n, n)
	}
	writeFile(t, filepath.Join(dir, "left.jsonl"), left.String())
	tables["params"] = table{"unlucky": "190,1"}
	s := writeSpec(t, dir, tables)
	if m := submit(t, s, job.Options{}).Wait(); m.State != job.Failed || !strings.Contains(m.Error, "step:   address") {
		t.Fatalf("the job is %s: %s", m.State, m.Error)
	}
	expectUnluckyReplay(t, s)
}
