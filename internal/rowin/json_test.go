package rowin

import (
	"encoding/json"
	"math"
	"net/netip"
	"reflect"
	"strconv"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

// Every field is optional, as all are for encoding/json.
type everything struct {
	S     string         `json:"s" mrt:"s,optional"`
	I     int64          `json:"i" mrt:"i,optional"`
	Small int8           `json:"small" mrt:"small,optional"`
	U     uint16         `json:"u" mrt:"u,optional"`
	F     float64        `json:"f" mrt:"f,optional"`
	G     float32        `json:"g" mrt:"g,optional"`
	B     bool           `json:"b" mrt:"b,optional"`
	Data  []byte         `json:"data" mrt:"data,optional"`
	P     *int           `json:"p"`
	L     []*string      `json:"l" mrt:"l,optional"`
	A     [2]*float64    `json:"a" mrt:"a,optional"`
	M     map[string]int `json:"m" mrt:"m,optional"`
	IP    netip.Addr     `json:"ip" mrt:"ip,optional"`
	N     struct {
		K string `json:"k"`
		Σ int    `json:"σ"`
	} `json:"n" mrt:"n,optional"`
	Next *everything `json:"next"`
	QI   int64       `json:"qi,string" mrt:"qi,string,optional"`
	QP   *uint8      `json:"qp,omitempty,string"`
	QB   *bool       `json:"qb,string"`
	QS   *string     `json:"qs,string"`
}

// Any text is read or refused without a panic, and what encoding/json writes is read as it was.
func FuzzJSONAgainstTheLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"s":"a\u00e9\ud83d\n","i":-9223372036854775808,"small":127,"u":65535,"f":-1.5e300,"g":0.1,"b":true,"data":"aGk="}`,
		`{"p":1,"l":["a",null],"a":[1,2,3],"m":{"x":1},"ip":"192.0.2.1","n":{"k":"v","Σ":2},"next":{"next":{"i":3}}}`,
		`{"s":"first","S":"last","n":{"k":"kept"},"n":{"σ":1},"p":1,"p":null,"i":5,"i":null,"next":{"i":1},"next":{"u":2}}`,
		`{"ſ":"folded","n":{"\u212a":"kelvin"}}`, "{\"s\":\"\xff\"}", `{"small":128}`, `{"u":-0}`, `{"i":1.0}`, `{"f":1e999}`,
		`{"n":[]}`, `{"data":[1,2]}`, `{"s":1,"s":"x"}`, `{"l":[]}`, `{"i":1`, `[]`, `null`,
		`{"qi":"-9007199254740993","qp":"007","qb":"true","qs":"\"a\\n\""}`, `{"qi":"\u0031","qp":"null","qb":null}`,
		`{"qi":1}`, `{"qi":""}`, `{"qi":"1 "}`, `{"qi":"+1"}`, `{"qi":"1.0"}`, `{"qi":"nil"}`, `{"qb":"t"}`, `{"qs":"a"}`, `{"qs":"\""}`,
	} {
		f.Add([]byte(seed))
	}
	d, err := New(reflect.TypeFor[everything]())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want everything
		_, _ = bindJSON[everything](d, text)
		if json.Unmarshal(text, &want) != nil {
			return
		}
		text, wantErr := json.Marshal(want)
		if got, gotErr := bindJSON[everything](d, text); gotErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\ngot  %+v, %v\nwant %+v, %v", text, got, gotErr, want, wantErr)
		}
	})
}

func TestARequiredValueInAString(t *testing.T) {
	type row struct {
		V float64 `json:"v,string"`
	}
	d, err := New(reflect.TypeFor[row]())
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]float64{`{"v":"1.5"}`: 1.5, `{"v":1.5}`: 1.5, `{"v":null}`: 0, `{"v":"null"}`: 0} {
		if got, err := bindJSON[row](d, []byte(text)); got.V != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %v, %v; want %v", text, got.V, err, want)
		}
	}
	wantCell(t, "v,string", "12", 12) // CSV has no types
}

func FuzzWordAtATime(f *testing.F) {
	for _, seed := range []string{"-12.3", "-0", "0.1", ".5", "5.", ".", "-", "1.2.3", "999999999999999", "0.0000000000003", "1e3", "12345678", "-1234.567", "0123456789.12345"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		padded := []byte(text + "12345678")[:len(text)]
		n, ok := shortNatural(padded)
		if want, err := strconv.ParseUint(text, 10, 64); ok && (err != nil || n != want) {
			t.Errorf("%q is %v, want %v, %v", text, n, want, err)
		}
		for _, read := range []func([]byte) (float64, bool){shortDecimal, plainDecimal} {
			got, ok := read(padded)
			if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
				t.Errorf("%q is %v, want %v, %v", text, got, want, err)
			}
		}
	})
}

func bindJSON[T any](b *Binder, text []byte) (T, error) {
	rows, errs := bind[T](b, wire.Source{}, wire.Framed, wire.AppendInput(nil, nil, nil, text, 0))
	return rows[0], errs[0]
}
