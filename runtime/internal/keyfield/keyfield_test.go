package keyfield

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

type vectors struct {
	Reducers   []int32
	Comparator []struct {
		Name, Options, Separator, Error string
		Keys, Sorted                    []string
		Ranks                           []int
		GNU                             []string `json:"gnu_sorted"`
		Bug                             bool     `json:"hadoop_bug"`
	}
	Partitioner []struct {
		Name, Options, Separator string
		Keys                     []string
		Partitions               [][]int32
		FieldCount               int  `json:"num_key_fields_for_partition"`
		Bug                      bool `json:"hadoop_bug"`
	}
}

func readVectors(t *testing.T) (v vectors) {
	t.Helper()
	text, err := os.ReadFile("../../../testdata/hadoop/keyfields.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &v); err != nil || len(v.Comparator) == 0 || len(v.Partitioner) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	return v
}

func parse(t *testing.T, options, separator string) *Fields {
	t.Helper()
	f, err := Parse(options, separator)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *Fields) compare(a, b string) int {
	return bytes.Compare(f.AppendSortKey(nil, []byte(a)), f.AppendSortKey(nil, []byte(b)))
}

func (f *Fields) sorted(keys []string) []string {
	return slices.SortedStableFunc(slices.Values(keys), f.compare)
}

func TestComparatorVectors(t *testing.T) {
	for _, c := range readVectors(t).Comparator {
		t.Run(c.Name, func(t *testing.T) {
			if c.Error != "" {
				if _, err := Parse(c.Options, c.Separator); err == nil {
					t.Errorf("accepted %q", c.Options)
				}
				return
			}
			f, want := parse(t, c.Options, c.Separator), c.Sorted
			switch {
			case c.GNU != nil:
				want = c.GNU
			case c.Bug && len(c.Separator) > 1: // GNU sort takes no such separator, so the order is that of a short one
				want = replaceAll(parse(t, c.Options, "\t").sorted(replaceAll(c.Keys, c.Separator, "\t")), "\t", c.Separator)
			}
			got := f.sorted(c.Keys)
			if !slices.Equal(got, want) {
				t.Fatalf("got  %q\nwant %q", got, want)
			}
			for i := 1; i < len(got) && !c.Bug; i++ {
				if same := f.compare(got[i-1], got[i]) == 0; same != (c.Ranks[i-1] == c.Ranks[i]) {
					t.Errorf("%q and %q: equal is %v", got[i-1], got[i], same)
				}
			}
		})
	}
}

func replaceAll(keys []string, from, to string) (replaced []string) {
	for _, key := range keys {
		replaced = append(replaced, strings.ReplaceAll(key, from, to))
	}
	return replaced
}

func TestPartitionerVectors(t *testing.T) {
	v := readVectors(t)
	for _, c := range v.Partitioner {
		t.Run(c.Name, func(t *testing.T) {
			if c.FieldCount > 0 {
				c.Options = fmt.Sprint("-k1,", c.FieldCount)
			} else if c.Options == "" {
				c.Options = JavaString
			}
			f := parse(t, c.Options, c.Separator)
			for k, key := range c.Keys {
				hash := f.Hash([]byte(key))
				if c.Bug { // these keys share the fields that Hadoop mislocates
					if first := f.Hash([]byte(c.Keys[0])); hash != first {
						t.Errorf("%q: got %d, want %d", key, hash, first)
					}
					continue
				}
				for i, reducers := range v.Reducers {
					if got := (hash & math.MaxInt32) % reducers; got != c.Partitions[k][i] {
						t.Errorf("%q of %d: got %d, want %d", key, reducers, got, c.Partitions[k][i])
					}
				}
			}
		})
	}
}

func TestOrderAtTheEdgesOfTheEncoding(t *testing.T) {
	nines := func(n int) string { return strings.Repeat("9", n) }
	for options, ascending := range map[string][]string{
		"-k1,1 -k2,2": {"\tz", "\x00\ty", "\x00\x00\tx", "\x01\tw", "\x02\tv", "\xff\tu"},
		"-r":          {"\xff", "a\x01", "a\x00", "a", ""},
		"-n":          {"-" + nines(300), "-" + nines(126), "-" + nines(125), "-1.5", "-1", "-.1", "0", ".01", ".1", nines(125), nines(126), nines(127), nines(300)},
	} {
		f := parse(t, options, "\t")
		for i := 1; i < len(ascending); i++ {
			if f.compare(ascending[i-1], ascending[i]) >= 0 {
				t.Errorf("%s: %q is not before %q", options, ascending[i-1], ascending[i])
			}
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []string{"-k", "-k0", "-k1.0", "-k1,0", "k1", "-u", "-k1,2,3", "-k99999999999"} {
		if _, err := Parse(options, "\t"); err == nil {
			t.Errorf("accepted %q", options)
		}
	}
}
