package rowin

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

func TestFindMatchesALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 500 {
		text, want := make([]byte, 64*random.IntN(9)), []int32{}
		for i := range text {
			text[i] = ";\n\xbb\x8a\x00abcdefghijklmnopqrstuvwxyz"[random.IntN(1+round%31)]
			if text[i] == ';' || text[i] == '\n' {
				want = append(want, int32(i))
			}
		}
		for _, search := range []func([]int32, []byte, byte, byte) int{find, findPortably} {
			places := make([]int32, len(text)+findSlack)
			if got := places[:search(places, text, ';', '\n')]; !slices.Equal(got, want) {
				t.Fatalf("in %q: got %v, want %v", text, got, want)
			}
		}
	}
}

// FuzzStride checks that a stride decodes a line only as Decode would.
func FuzzStride(f *testing.F) {
	type row struct {
		Name    string
		Degrees float64
		Count   *int
	}
	f.Add([]byte("Oslo;-1.5;7\n;;\n\nLima;x;1\nRome;2\n a;1e3;\nBonn;1;2;3\n;0;\n"), false)
	f.Add([]byte("Oslo;-1.5;7\nRome;2\nBonn;1;2;3\nGraz;.5;-0\n"), true)
	f.Add([]byte("\"Oslo\";1;2\n\"a;1\";2\nb\"c;1;\"2\"\n"), false)
	f.Fuzz(func(t *testing.T, text []byte, header bool) {
		table := &wire.Table{Separator: ';'}
		if header {
			table.Columns, table.Fields = []string{"name", "degrees", "count"}, 3
		}
		d, err := New(reflect.TypeFor[row]())
		if err != nil || d.planColumns(table) != nil {
			t.Fatal("the row does not fit the table")
		}
		r := call.IdleTask(&wire.Start{}).NewRecord()
		r.SetSource(wire.Source{Table: table, Block: true})
		block, rows := bytes.Repeat(append(text, "\na;1;2\n"...), 20), make([]row, StrideLines)
		lines, start := d.DecodeStride(block, unsafe.Pointer(&rows[0]), unsafe.Sizeof(row{})), 0
		if len(lines) == 0 && len(text) < 1000 {
			t.Fatal("it took no line")
		}
		for i, l := range lines {
			line, _, _ := bytes.Cut(block[start:], []byte("\n"))
			r.SetLine(line, 0)
			var want row
			err := d.Decode(r, unsafe.Pointer(&want))
			got := rows[i]
			if got.Degrees != got.Degrees && want.Degrees != want.Degrees { // both are NaN
				got.Degrees, want.Degrees = 0, 0
			}
			if start += len(line) + 1; int(l.End) != start-1 || l.Decoded && (err != nil || !reflect.DeepEqual(got, want)) || !l.Decoded && string(line) == "a;1;2" {
				t.Fatalf("%q: got %+v and %+v, want %+v, %v", line, l, got, want, err)
			}
		}
	})
}
