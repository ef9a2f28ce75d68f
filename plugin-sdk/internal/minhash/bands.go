package minhash

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// A Matcher finds the signatures whose similarity reaches a threshold. Those with an equal band are candidates, which Similar then checks.
type Matcher struct {
	// Bands is how many stretches of a signature are compared, and Rows is how many values each has.
	Bands, Rows int

	leastEqual int
}

// LeastThreshold is the lowest threshold at which the bands are few, and still too long to be equal by chance in a
// large corpus.
const LeastThreshold = 0.5

// NewMatcher chooses the longest bands of which a few give a pair at the threshold a good chance to be a candidate.
// Long bands give fewer false candidates, and each band costs a record in a shuffle.
func NewMatcher(threshold float64) Matcher {
	const fewBands, leastRows = 16, 4
	// leastEqual allows for unequal hashes having an equal byte one time in 256.
	m := Matcher{Rows: Size, leastEqual: 1 + int(math.Ceil(threshold*(Size-1)))}
	for ; ; m.Rows-- {
		m.Bands = bandsFor(threshold, m.Rows)
		if m.Rows == leastRows || m.Bands <= min(fewBands, Size/m.Rows) {
			return m
		}
	}
}

// bandsFor returns how many bands make a candidate of 19 in 20 pairs at the threshold, or Size if that is too few.
func bandsFor(threshold float64, rows int) (bands int) {
	equal := 1.0
	for range rows {
		equal = float64(equal * threshold) // the conversion forbids a fused multiply-add, which would round differently on some machines
	}
	for missed := 1.0; missed > 0.05 && bands < Size; bands++ {
		missed *= 1 - equal
	}
	return bands
}

// Bucket returns the same number for signatures that are equal in a band.
func (m Matcher) Bucket(signature string, band int) uint64 {
	return xxhash.Sum64String(signature[band*m.Rows:][:m.Rows]) + uint64(band)
}

// Following returns the eight values after a band, as a number that sorts as they do.
func (m Matcher) Following(signature string, band int) (values uint64) {
	for i := range 8 {
		values = values<<8 | uint64(signature[((band+1)*m.Rows+i)%Size])
	}
	return values
}

// Similar reports whether the similarity that two whole signatures show reaches the threshold.
func (m Matcher) Similar(a, b string) bool {
	unequal := 0
	for i := range Size {
		unequal += (int(a[i]^b[i]) + 255) >> 8
	}
	return Size-unequal >= m.leastEqual
}
