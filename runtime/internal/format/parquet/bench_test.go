package parquet

import (
	"testing"

	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/runtime/internal/format"
)

// BenchmarkColumns reads a million rows like those of TPC-H's lineitem, and of an access log.
func BenchmarkColumns(b *testing.B) {
	dir := b.TempDir()
	peertest.DuckDB(b, dir, `create table t as select
		(hash(i) % 50)::decimal(15, 2) as quantity, (hash(i, 1) % 10000000 / 100)::decimal(15, 2) as price, (hash(i, 2) % 11 / 100)::decimal(15, 2) as discount,
		date '1992-01-01' + (hash(i, 3) % 2500)::int as shipped, {'route': '/api/' || hash(i, 4) % 200, 'trace': md5(i::text)} as request,
		if(i % 10 = 0, null, i) as sparse, range((hash(i, 5) % 4)::int) as list from range(1000000) r(i);
		copy t to 'snappy' (format parquet); copy t to 'zstd' (format parquet, compression zstd); copy t to 'v2' (format parquet, parquet_version v2)`)
	for _, c := range []struct {
		name, file string
		fields     []string
	}{
		{"numbers", "snappy", []string{"quantity", "price", "discount", "shipped"}},
		{"deltas", "v2", []string{"price"}},
		{"texts", "zstd", []string{"request.route", "request.trace"}},
		{"nulls", "snappy", []string{"sparse"}},
		{"lists", "snappy", []string{"list"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			content := load(b, dir, c.file)
			for b.Loop() {
				r, _, err := open(content, fieldsAt(c.fields...))
				for err == nil {
					_, _, _, err = r.(format.ColumnReader).NextColumns(256 << 10)
				}
				must(b, unlessEOF(err))
			}
		})
	}
}
