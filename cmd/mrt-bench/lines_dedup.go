package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

var plantedKind = inputKind{"planted", planted}

// plantedSimilarities are the similarities that planted pairs are aimed at. Each copy's line gives the true one.
var plantedSimilarities = []float64{0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1}

// planted makes JSON lines of 100 to 900 words with rising ids. One in five is an edited copy of one of the last
// thousand. It gives the id of that original, and the Jaccard similarity of their runs of three words. No document has
// two copies.
func planted(r *rand.Rand, s datasetStream) lineMaker {
	type document struct {
		id    int
		words []string
	}
	var uncopied []document
	id := s.index * idsInEachStream
	word := func() string { return string(appendWords(nil, r, 1)) }
	return func(b []byte) []byte {
		id++
		b = fmt.Appendf(b, `{"id":%d,`, id)
		var words []string
		if len(uncopied) > 0 && r.IntN(5) == 0 {
			at := r.IntN(len(uncopied))
			original := uncopied[at]
			uncopied = slices.Delete(uncopied, at, at+1)
			words = slices.Clone(original.words)
			wanted := plantedSimilarities[r.IntN(len(plantedSimilarities))]
			const run = 4 // how many words one edit replaces; it changes two more shingles than that
			for _, place := range r.Perm(len(words) / (run + 2))[:int(float64(len(words)/(run+2))*(1-wanted)/(1+wanted))] {
				for i := range run {
					words[place*(run+2)+i] = word()
				}
			}
			b = fmt.Appendf(b, `"copy_of":%d,"similarity":%.3f,`, original.id, jaccard(original.words, words))
		} else {
			for range 100 + r.IntN(801) {
				words = append(words, word())
			}
			uncopied = append(uncopied[max(0, len(uncopied)-999):], document{id, words})
		}
		return append(appendProse(append(b, `"text":"`...), r, words), `"}`...)
	}
}

// appendProse adds capitals, punctuation and line ends, so that not even a copy with the same words has the same bytes.
func appendProse(b []byte, r *rand.Rand, words []string) []byte {
	opens := true
	for _, word := range words {
		b = append(b, word...)
		if opens {
			b[len(b)-len(word)] -= 'a' - 'A'
		}
		after := " "
		switch draw := r.IntN(100); {
		case draw < 1:
			after = `.\n`
		case draw < 6:
			after = ". "
		case draw < 12:
			after = ", "
		}
		b, opens = append(b, after...), after[0] == '.'
	}
	return b
}

func jaccard(a, b []string) float64 {
	sides, both := map[[3]string]int{}, 0
	for side, words := range [][]string{a, b} {
		for i := range len(words) - 2 {
			sides[[3]string(words[i:])] |= 1 << side
		}
	}
	for _, in := range sides {
		both += in / 3
	}
	return float64(both) / float64(len(sides))
}
