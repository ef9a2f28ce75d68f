package parquet

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/format"
	"github.com/mrt/mrt/runtime/spec"
)

// These types have only the fields of Parquet's Thrift structs that reading needs. The other fields, such as statistics, are
// skipped, so they take no memory and a flaw in them cannot fail the read.

type footer struct {
	Schema    []pqformat.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup               `thrift:"4,required"`
	Metadata  []struct {
		Key   string `thrift:"1,optional"`
		Value string `thrift:"2,optional"`
	} `thrift:"5,optional"`
}

type rowGroup struct {
	Columns []struct {
		Chunk      chunkMetadata `thrift:"3,optional"`
		Encryption *struct{}     `thrift:"8,optional"`
	} `thrift:"1,required"`
	Rows int64 `thrift:"3,required"`
}

type chunkMetadata struct {
	Type             pqformat.Type             `thrift:"1,required"`
	Codec            pqformat.CompressionCodec `thrift:"4,required"`
	Entries          int64                     `thrift:"5,required"`
	Size             int64                     `thrift:"6,required"`
	PackedSize       int64                     `thrift:"7,required"`
	DataOffset       int64                     `thrift:"9,required"`
	DictionaryOffset int64                     `thrift:"11,optional"`
}

func (c *chunkMetadata) start() int64 {
	if c.DictionaryOffset > 0 {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

type pageHeader struct {
	Type       pqformat.PageType `thrift:"1,required"`
	Size       int32             `thrift:"2,required"`
	PackedSize int32             `thrift:"3,required"`
	CRC        int32             `thrift:"4,optional"`
	V1         struct {
		Entries            int32             `thrift:"1,required"`
		Encoding           pqformat.Encoding `thrift:"2,required"`
		DefinitionEncoding pqformat.Encoding `thrift:"3,required"`
		RepetitionEncoding pqformat.Encoding `thrift:"4,required"`
	} `thrift:"5,optional"`
	Dictionary struct {
		Values   int32             `thrift:"1,required"`
		Encoding pqformat.Encoding `thrift:"2,required"`
	} `thrift:"7,optional"`
	V2 struct {
		Entries        int32             `thrift:"1,required"`
		Encoding       pqformat.Encoding `thrift:"4,required"`
		DefinitionSize int32             `thrift:"5,required"`
		RepetitionSize int32             `thrift:"6,required"`
		Compressed     thrift.Null[bool] `thrift:"7,optional"`
	} `thrift:"8,optional"`
}

const encrypted = "is encrypted, which mrt does not read; write it without encryption"

func readFooter(content *io.SectionReader, memory int64) *footer {
	var tail [8]byte
	end := content.Size() - int64(len(tail))
	_, err := content.ReadAt(tail[:], end)
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		panic(textscan.Misfit(-1, encrypted))
	case err != nil || magic != "PAR1":
		top := make([]byte, format.TopSize)
		n, _ := content.ReadAt(top, 0) // a failed read only makes the advice less exact
		if holds := format.TopOf(top[:n]).Format(); holds != "" && !bytes.HasPrefix(top, []byte("PAR1")) {
			panic(format.Mistaken(holds, spec.Parquet))
		}
		panic(textscan.Damage(-1, "is not Parquet, or is cut short; check input.format"))
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	require(size <= end, "its footer is longer than the file")
	const growth = 4 // how many times its stored size a footer takes in memory
	if size*growth > memory {
		panic(tooLarge("its footer", size*growth, memory))
	}
	f, stored := new(footer), io.NewSectionReader(content, end-size, size)
	source := bufio.NewReaderSize(stored, int(min(size, 1<<20)))
	whole, err := source.Peek(int(size)) // this fails if the footer is longer than the buffer
	if err != nil {
		check(decodeThrift(source, size, f))
		return f
	}
	sum := sha256.Sum256(whole)
	if last := lastFooter.Load(); last != nil && last.sum == sum {
		return last.footer
	}
	check(decodeThrift(source, size, f))
	lastFooter.Store(&knownFooter{sum, f})
	return f
}

// lastFooter saves a file's later splits from decoding the footer again, which can take a tenth of their time. A footer is never
// modified, so readers can share it.
var lastFooter atomic.Pointer[knownFooter]

type knownFooter struct {
	sum    [sha256.Size]byte
	footer *footer
}

// decodeThrift reads a struct that is no longer than size.
func decodeThrift[T footer | pageHeader](source *bufio.Reader, size int64, into *T) error {
	return thrift.NewDecoder(&thriftGuard{thriftReader: new(thrift.CompactProtocol).NewReader(source), size: size}).Decode(into)
}

type thriftReader = thrift.Reader

// A thriftGuard refuses lengths and depths that no sound file has. The library would allocate or recurse as far as they ask.
type thriftGuard struct {
	thriftReader
	size int64
	open []int32 // how many structs have yet to end, at each depth
}

var errThrift = errors.New("its metadata is malformed")

func (g *thriftGuard) enter(structs int32) error {
	const deepest = 32
	g.open = append(g.open, structs)
	if len(g.open) > deepest {
		return errThrift
	}
	return nil
}

func (g *thriftGuard) ReadField() (thrift.Field, error) {
	f, err := g.thriftReader.ReadField()
	switch last := len(g.open) - 1; {
	case err != nil:
	case f.Type == thrift.STRUCT:
		err = g.enter(1)
	case f.Type == thrift.MAP || f.Type == thrift.SET:
		err = errThrift
	case f.Type == thrift.STOP && last >= 0:
		g.open[last]--
		if g.open[last] == 0 {
			g.open = g.open[:last]
		}
	}
	return f, err
}

func (g *thriftGuard) ReadList() (thrift.List, error) {
	const leastStruct = 3 // bytes
	l, err := g.thriftReader.ReadList()
	switch {
	case err != nil || l.Size == 0:
	case l.Type == thrift.LIST || l.Type == thrift.MAP || l.Type == thrift.SET || int64(l.Size) > g.size/leastStruct:
		err = errThrift
	case l.Type == thrift.STRUCT:
		err = g.enter(l.Size)
	}
	return l, err
}

func (g *thriftGuard) ReadString() (string, error) {
	n, err := g.ReadLength()
	if err != nil || int64(n) > g.size {
		return "", errThrift
	}
	text := make([]byte, n)
	_, err = io.ReadFull(g.Reader(), text)
	return string(text), err
}
