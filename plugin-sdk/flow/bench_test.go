package flow

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// benchmarkMapper gives a pipeline's first mapper lines as the host's blocks do.
func benchmarkMapper(b *testing.B, table *wire.Table, line func(random *rand.Rand) []byte, build func(*Pipeline)) {
	random := rand.New(rand.NewPCG(1, 0))
	var block []byte
	lines := 0
	for ; len(block) < 1<<20; lines++ {
		block = append(append(block, line(random)...), '\n')
	}
	task := call.IdleTask(&wire.Start{Work: &wire.Work{Segment: wire.Segment{From: wire.Port{Node: "read"}, Sinks: []wire.Sink{{Port: wire.Port{Node: "aggregate"}}}}}})
	mapper := stages.Job(func(p *stages.Pipeline) { build((*Pipeline)(p)) }, nil).Mapper
	if err := call.Setup(mapper, (*sdk.Task)(task)); err != nil {
		b.Fatal(err)
	}
	r := task.NewRecord()
	r.SetSource(wire.Source{Table: table, Block: true})
	for b.Loop() {
		for rest := block; len(rest) > 0; {
			taken, err := mapper.(call.Pipeline).MapStride(r, rest, 0)
			if rest = rest[taken:]; err == nil && len(rest) > 0 {
				end := bytes.IndexByte(rest, '\n')
				r.SetLine(rest[:end], 0)
				rest, err = rest[end+1:], mapper.Map((*sdk.Task)(task), (*sdk.Record)(r))
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*lines), "ns/line")
}

func BenchmarkStations(b *testing.B) {
	type reading struct {
		Station string
		Degrees float64
	}
	benchmarkMapper(b, &wire.Table{Separator: ';'}, func(random *rand.Rand) []byte {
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
