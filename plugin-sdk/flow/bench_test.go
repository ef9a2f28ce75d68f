package flow

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/internal/serve"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A repeater is a host that sends one batch as often as a benchmark asks.
type repeater struct {
	*testing.B
	batch serve.Batch
	out   []byte
}

func (r *repeater) Next([]wire.Position) (serve.Batch, error) {
	r.batch.Number++
	if r.batch.Number > r.N {
		return serve.Batch{}, nil
	}
	return r.batch, nil
}

func (r *repeater) Send(wire.Output) ([]byte, error) { return r.out, nil }
func (r *repeater) Report(f *wire.Failure) error     { return f }

// benchmarkMapper gives a pipeline's first mapper lines as the host's blocks do.
func benchmarkMapper(b *testing.B, table *wire.CSVLayout, line func(random *rand.Rand) []byte, build func(*Pipeline)) {
	random := rand.New(rand.NewPCG(1, 0))
	var block []byte
	lines := 0
	for ; len(block) < 1<<20; lines++ {
		block = append(append(block, line(random)...), '\n')
	}
	source := &wire.Source{Table: table, JSON: table == nil}
	host := &repeater{B: b, batch: serve.Batch{Bytes: block, Input: &wire.Input{Blocks: []wire.Block{{Form: wire.Text, Length: len(block), Source: source}}}}, out: make([]byte, 1<<20)}
	start := &wire.Start{Role: wire.Map, MaxRecord: 1 << 20, Work: &wire.Work{Segment: wire.Segment{From: wire.Port{Node: "read"}, Sinks: []wire.Sink{{Port: wire.Port{Node: "aggregate"}}}}}}
	b.ResetTimer()
	role, _, err := stages.Code{Build: func(p *stages.Pipeline) { build((*Pipeline)(p)) }}.Role(start)
	if err == nil {
		_, err = serve.NewSession(host, call.NewTask(call.Config{Start: start, Port: host, Buffer: host.out, Activity: new(wire.Activity)})).Run(role)
	}
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*lines), "ns/line")
}

func BenchmarkStations(b *testing.B) {
	type reading struct {
		Station string
		Degrees float64
	}
	benchmarkMapper(b, &wire.CSVLayout{Separator: ';'}, func(random *rand.Rand) []byte {
		station := random.IntN(413)
		return fmt.Appendf(nil, "%0*d;%.1f", 3+station%15, station, 15+15*random.NormFloat64())
	}, func(p *Pipeline) {
		Write(Aggregate(Read[reading](p), func(r *reading) string { return r.Station }, func(m *agg.Max[int], r *reading) { m.Add(int(r.Degrees)) }))
	})
}

func BenchmarkRoutes(b *testing.B) {
	type request struct {
		Time   string
		Route  string `mrt:"request.route"`
		Status int    `mrt:"response.status"`
		Bytes  int    `mrt:"response.bytes"`
		Millis int    `mrt:"response.ms"`
	}
	benchmarkMapper(b, nil, func(random *rand.Rand) []byte {
		return fmt.Appendf(nil, `{"time":"2026-03-0%dT11:42:07Z","trace":"%016x","level":"info","request":{"method":"GET","route":"/api/orders/%d",`+
			`"query":"page=%d","agent":"%0*d"},"user":{"id":"user-000001234","roles":["reader","beta"]},"host":"web-07","response":{"status":200,"bytes":%d,"ms":%d}}`,
			1+random.IntN(7), random.Uint64(), random.IntN(300), random.IntN(100), 35+30*random.IntN(3), 0, random.IntN(1e5), random.IntN(200))
	}, func(p *Pipeline) {
		Write(Aggregate(Read[request](p), func(r *request) [2]string { return [2]string{r.Time[:10], r.Route} }, func(m *agg.Max[int], r *request) { m.Add(r.Millis) }))
	})
}

func BenchmarkFewKeys(b *testing.B) {
	type sale struct{ Year, Month, Cents int }
	benchmarkMapper(b, &wire.CSVLayout{Separator: ','}, func(random *rand.Rand) []byte {
		return fmt.Appendf(nil, "2026,%d,%d", 1+random.IntN(4), random.IntN(1000))
	}, func(p *Pipeline) {
		Write(Aggregate(Read[sale](p), func(s *sale) [2]int { return [2]int{s.Year, s.Month} }, func(m *agg.Max[int], s *sale) { m.Add(s.Cents) }))
	})
}

func BenchmarkExact(b *testing.B) {
	type visit struct {
		Page int
		User string
		Ms   float64
	}
	type figures struct {
		Users agg.Distinct
		Ms    agg.Median
	}
	benchmarkMapper(b, &wire.CSVLayout{Separator: ','}, func(random *rand.Rand) []byte {
		return fmt.Appendf(nil, "%d,user-%d,%d", random.IntN(20_000), random.IntN(1_000_000), random.IntN(1000))
	}, func(p *Pipeline) {
		Write(Aggregate(Read[visit](p), func(v *visit) int { return v.Page }, func(f *figures, v *visit) {
			f.Users.Add(v.User)
			f.Ms.Add(v.Ms)
		}))
	})
}
