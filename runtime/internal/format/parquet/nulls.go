package parquet

import (
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pqformat "github.com/parquet-go/parquet-go/format"
)

// A nullPage has levels and no values. Spark leaves such a page's compressed part empty, which the library takes for damage.
type nullPage struct {
	number int
	header pqformat.DataPageHeaderV2
	levels *io.SectionReader
}

func (p nullPage) values(leaf *node) parquet.ValueReader {
	levels, err := io.ReadAll(p.levels)
	if err != nil {
		panic(err)
	}
	decode := func(packed []byte, highest int) []byte {
		if highest == 0 {
			return make([]byte, p.header.NumValues)
		}
		decoded, err := (&rle.Encoding{BitWidth: bits.Len(uint(highest))}).DecodeLevels(nil, packed)
		if err != nil {
			panic(err)
		}
		return decoded[:p.header.NumValues:len(decoded)]
	}
	cut := p.header.RepetitionLevelsByteLength
	repetitions, definitions := decode(levels[:cut], leaf.repetition), decode(levels[cut:], leaf.definition)
	return parquet.ValueReaderFunc(func(values []parquet.Value) (n int, _ error) {
		for ; n < min(len(values), len(definitions)); n++ {
			if int(definitions[n]) >= leaf.definition {
				panic("a page lacks its values")
			}
			values[n] = parquet.NullValue().Level(int(repetitions[n]), int(definitions[n]), leaf.column)
		}
		repetitions, definitions = repetitions[n:], definitions[n:]
		return n, nil
	})
}
