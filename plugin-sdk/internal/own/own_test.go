package own

import (
	"io"
	"math/big"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/chunk"
)

type link struct {
	words []string
	next  *link
}

type everything struct {
	Bytes  []byte
	Empty  []int
	Nil    []int
	Grid   [2][]*int
	Index  map[string][]int
	Number *big.Int
	JSON   any
	When   time.Time
	Addr   netip.Addr
	Link   link
}

func sample() everything {
	return everything{
		Bytes: []byte("abc"), Empty: []int{}, Grid: [2][]*int{{new(1)}, {nil, new(2)}}, Index: map[string][]int{"a": {3}}, Number: big.NewInt(4),
		JSON: map[string]any{"l": []any{"x"}}, When: time.Unix(5, 0), Addr: netip.MustParseAddr("192.0.2.1"), Link: link{[]string{"w"}, &link{words: []string{"v"}}},
	}
}

func TestACopyOutlivesEveryChangeToItsOriginal(t *testing.T) {
	original := sample()
	kept, detached := Keep(original), original
	copier := NewCopier(reflect.TypeOf(detached))
	copier.Detach(unsafe.Pointer(&detached))
	original.Bytes[0], *original.Grid[1][1], original.Index["a"][0], original.Index["b"] = 0, 0, 0, nil
	original.Number.SetInt64(9)
	original.JSON.(map[string]any)["l"].([]any)[0] = nil
	original.Link.words[0], original.Link.next.words[0] = "", ""
	for _, got := range []everything{kept, detached} {
		if want := sample(); !reflect.DeepEqual(got, want) || got.Addr != want.Addr || got.When != want.When || copier.HasHandles {
			t.Errorf("got %+v", got)
		}
	}
}

func TestARingStaysARing(t *testing.T) {
	ring := &link{words: []string{"a"}}
	ring.next = &link{next: ring}
	if kept := Keep(ring); kept == ring || kept.next.next != kept || kept.words[0] != "a" {
		t.Errorf("got %+v", kept)
	}
}

func TestHandlesAndErrorsKeepTheirIdentity(t *testing.T) {
	type row struct {
		File *os.File
		Err  error
		Any  any
	}
	original := row{os.Stdout, io.EOF, io.EOF}
	if kept := Keep(original); kept != original || !NewCopier(reflect.TypeOf(original)).HasHandles {
		t.Errorf("got %+v", kept)
	}
}

func TestSizeCountsWhatIsKeptAlive(t *testing.T) {
	type state struct {
		Text   string
		Values map[int][]float64
	}
	long := strings.Repeat("x", 1<<20)
	var chunks chunk.Bytes
	var sparse []state
	for i := range 1000 {
		text := chunks.String([]byte(long[:512]))
		if i%10 == 0 {
			sparse = append(sparse, state{Text: text})
		}
	}
	for want, states := range map[int][]state{
		1 << 20:          {{Text: long}},
		3 << 20:          {{Values: map[int][]float64{1: make([]float64, 1, 3<<20/8)}}},
		100 * chunk.Size: sparse,
	} {
		if got := NewSizer(reflect.TypeFor[state]()).Size(unsafe.Pointer(&states[0]), len(states)); got < want || got > want+1024 {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	if NewSizer(reflect.TypeFor[[3]time.Time]()) != nil {
		t.Error("times lead nowhere")
	}
}
