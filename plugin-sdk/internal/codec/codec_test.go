package codec

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
	"unsafe"
)

type key struct {
	Name  string
	Rank  int16 `mrt:",desc"`
	Path  []string
	Score float64
	Label string `mrt:",desc"`
	Last  string
}

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Rank, a.Rank), slices.Compare(a.Path, b.Path),
		cmp.Compare(a.Score, b.Score), cmp.Compare(b.Label, a.Label), cmp.Compare(a.Last, b.Last))
}

func TestKeysSortAsTheirFieldsAndComeBack(t *testing.T) {
	c, err := Key(reflect.TypeFor[key]())
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 0))
	text := func() string {
		return []string{"", "\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "\xff", "abcd", "abcd\x00", "abcd\x00efgh", "abcd\x01\x80fgh", "abcdefghijklmno\x00"}[random.IntN(12)]
	}
	keys := make([]key, 20000)
	for i := range keys {
		keys[i] = key{text(), int16(random.IntN(3) - 1), []string{text(), text()}[:random.IntN(3)], float64(random.IntN(3)) - 1.5, text(), text()}
	}
	slices.SortFunc(keys, compareKeys)
	var previous []byte
	for i, k := range keys {
		encoded := c.Append(nil, unsafe.Pointer(&k))
		var back key
		if rest := c.Read(encoded, unsafe.Pointer(&back)); len(rest) > 0 || compareKeys(back, k) != 0 {
			t.Fatalf("%#v came back as %#v", k, back)
		}
		if i > 0 && bytes.Compare(previous, encoded) != compareKeys(keys[i-1], k) {
			t.Fatalf("%#v and %#v sort otherwise as bytes", keys[i-1], k)
		}
		previous = encoded
	}
}

type tree struct {
	hidden   int8
	Big      uint64
	Ratio    float32
	Text     string
	Data     []byte
	When     time.Time
	Counts   map[string][2]bool
	Children []*tree
}

func TestValuesComeBackWhole(t *testing.T) {
	c, err := Value(reflect.TypeFor[tree]())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []tree{
		{},
		{Data: []byte{}, Counts: map[string][2]bool{}, Children: []*tree{}},
		{-128, 1<<64 - 1, 0.1, "\x00\xff", []byte("x"), time.Unix(5, 7).UTC(), map[string][2]bool{"a": {true}, "": {false, true}}, []*tree{nil, {Text: "leaf"}}},
	} {
		var got tree
		if rest := c.Read(c.Append(nil, unsafe.Pointer(&want)), unsafe.Pointer(&got)); len(rest) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v came back as %+v", want, got)
		}
	}
}

// Stored results hold these bytes, and their keys hold the descriptions.
func TestStoredFormsDoNotChange(t *testing.T) {
	type row struct {
		Name string
		N    int `mrt:",desc"`
		P    *float32
		Tags []string
	}
	typ, r := reflect.TypeFor[row](), row{"a\x00", 3, new(float32(1)), []string{"t"}}
	asKey, _ := Key(typ)
	asValue, _ := Value(typ)
	for got, want := range map[string]string{
		string(asKey.Append(nil, unsafe.Pointer(&r))):   "a\x00\xff\x00\x01\x7f\xff\xff\xff\xff\xff\xff\xfc\x01\xbf\xf0\x00\x00\x00\x00\x00\x00\x01t\x00\x01\x00",
		string(asValue.Append(nil, unsafe.Pointer(&r))): "\x02a\x00\x06\x01\x00\x00\x80\x3f\x02\x01t",
		Describe(typ): "{Name string; N int desc; P *float32; Tags []string}",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Texts are copied in several ways, by their length and by the room that is left.
func TestAPairOfTextsOfAnyLengthHasTheseBytes(t *testing.T) {
	type pair struct{ First, Last string }
	c, err := Key(reflect.TypeFor[pair]())
	if err != nil {
		t.Fatal(err)
	}
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789ABCD"
	for n := range len(letters) {
		p := pair{letters[:n], letters[len(letters)-n:]}
		want := p.First + "\x00\x01" + p.Last
		for room := range len(want) + 2 {
			memory := make([]byte, room+8)
			got := c.Append(memory[:0:room], unsafe.Pointer(&p))
			if string(got) != want || !bytes.Equal(memory[room:], make([]byte, 8)) {
				t.Fatalf("with room for %d bytes: got %q and %q after the room, want %q and zeros", room, got, memory[room:], want)
			}
		}
	}
}
