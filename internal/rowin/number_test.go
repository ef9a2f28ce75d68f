package rowin

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

// nearNumbers returns integers and decimals of every length, some with a character that no number has.
func nearNumbers() []string {
	random := rand.New(rand.NewPCG(1, 0))
	texts := []string{"2147483647", "2147483648", "-2147483648", "-2147483649", "9223372036854775807", "9223372036854775808", "-0", "-0.0"}
	for range 20_000 {
		text := make([]byte, 1+random.IntN(20))
		for i := range text {
			text[i] = byte('0' + random.IntN(10))
		}
		for _, odd := range []struct {
			character byte
			oneIn     int
		}{{'.', 2}, {':', 20}, {'/', 20}, {'-', 20}} {
			if len(text) > 2 && random.IntN(odd.oneIn) == 0 {
				text[1+random.IntN(len(text)-2)] = odd.character
			}
		}
		texts = append(texts, []string{"", "-"}[random.IntN(2)]+string(text))
	}
	return texts
}

func expectAsParsed[N int32 | int64 | float64](t *testing.T, texts []string, parse func(string) (N, error)) {
	type row struct{ Number N }
	source := wire.Source{Table: &wire.CSVLayout{Separator: ',', Columns: []string{"number"}, Fields: 1, MostFields: 1}}
	rows, errs := bind[row](binderOf(t, reflect.TypeFor[row]()), source, wire.Text, []byte(strings.Join(texts, "\n")+"\n"))
	for i, text := range texts {
		want, err := parse(text)
		if err != nil && errs[i] == nil && strings.Trim(text[strings.Index(text, ".")+1:], "0") == "" {
			continue // an integer's field takes 12.0
		}
		if got := rows[i].Number; (err == nil) != (errs[i] == nil) || err == nil && (got != want || math.Signbit(float64(got)) != math.Signbit(float64(want))) {
			t.Fatalf("%q gave the %T %v and %v, and strconv gives %v and %v", text, got, got, errs[i], want, err)
		}
	}
}

func TestNumbersAreReadAsStrconvReadsThem(t *testing.T) {
	texts := nearNumbers()
	longInteger := func(text string) bool { return len(text) > 15 && !strings.Contains(text, ".") } // which a float's field refuses
	expectAsParsed(t, slices.DeleteFunc(slices.Clone(texts), longInteger), func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
	expectAsParsed(t, texts, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
	expectAsParsed(t, texts, func(text string) (int32, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		return int32(n), err
	})
}
