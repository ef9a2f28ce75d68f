package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// check runs the job with each kind of join, on lines that it spreads over two files.
func check(t *testing.T, lines, kept, rejects []string) {
	t.Helper()
	a, b := strings.Join(lines[:len(lines)/2], "\n"), strings.Join(lines[len(lines)/2:], "\n")
	stats := fmt.Sprintf("%d\t%d\t%d", len(lines), len(kept), len(rejects))
	for _, size := range []int64{0, 1} {
		options := flowtest.Options{LookupSize: size, Formats: map[string]string{"rejects": "jsonl"}}
		result, err := options.Run(neardup, sdktest.JSONLines("a", a), sdktest.JSONLines("b", b))
		if err != nil {
			t.Fatal(err)
		}
		for output, want := range map[*flowtest.Result][]string{result: kept, result.Outputs["rejects"]: rejects, result.Outputs["stats"]: {stats}} {
			got := strings.FieldsFunc(output.Text, func(r rune) bool { return r == '\n' })
			slices.Sort(got)
			if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("LookupSize %d: got %q, want %q", size, got, want)
			}
		}
	}
}

func jaccard(a, b []string) float64 {
	in := map[[3]string]int{}
	for side, words := range [][]string{a, b} {
		for i := range len(words) - 2 {
			in[[3]string(words[i:])] |= 1 << side
		}
	}
	both := 0
	for _, sides := range in {
		both += sides / 3
	}
	return float64(both) / float64(len(in))
}

func TestAgreesWithExactJaccard(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprint("w", random.IntN(5000)) }
	var texts [][]string
	for family := range 30 {
		words := strings.Fields("all of these texts begin with the very same ten")
		for len(words) < 100 {
			words = append(words, word())
		}
		for range 1 + family%4 {
			texts = append(texts, slices.Clone(words))
			words[random.IntN(len(words))] = word()
		}
	}
	// The ends of this chain share nothing, and only the texts between connect them.
	var long []string
	for range 200 {
		long = append(long, word())
	}
	for i := 0; i <= 100; i += 4 {
		texts = append(texts, long[i:i+100])
	}
	random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })

	least := make([]int, len(texts))
	for i := range texts {
		least[i] = i
		for j := range i {
			if a, b := least[i], least[j]; a != b && jaccard(texts[i], texts[j]) >= 0.9 {
				for k := range i + 1 {
					if least[k] == max(a, b) {
						least[k] = min(a, b)
					}
				}
			}
		}
	}
	var lines, kept, rejects []string
	for i, words := range texts {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"text":%q}`, i, strings.Join(words, " ")))
		if least[i] == i {
			kept = append(kept, lines[i])
		} else {
			rejects = append(rejects, fmt.Sprintf(`{"id":%d,"duplicate_of":%d}`, i, least[i]))
		}
	}
	slices.Reverse(lines)
	check(t, lines, kept, rejects)
}

func TestShortTextsAndOddIDs(t *testing.T) {
	kept := []string{
		`{"id":1,"text":""}`, `{"id":2,"text":""}`, `{"id":3,"text":" \n"}`,
		`{"id":4,"text":"yes"}`, `{"id":5,"text":"yes sir"}`, `{"id":6,"text":"sir yes"}`, `{"id":7,"text":"?"}`,
		"{ \"text\":\t\"caf\\u00e9\", \"id\": \"a\\tb\", \"more\": [1] }",
		`{"id":10,"text":"the id of a rejected document"}`,
	}
	copies := []string{`{"id":10,"text":" YES\n"}`, `{"id":"mirror","text":"café"}`}
	check(t, append(copies, kept...), kept, []string{`{"id":10,"duplicate_of":4}`, `{"id":"mirror","duplicate_of":"a\tb"}`})
}

func TestARepeatedFileIsKeptOnce(t *testing.T) {
	line := `{"id":1,"text":"grain to flour"}`
	check(t, []string{line, line}, []string{line}, []string{`{"id":1,"duplicate_of":1}`})
}

func TestNoDocuments(t *testing.T) { check(t, nil, nil, nil) }
