package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// A lineMaker appends one line, without its newline, to b.
type lineMaker func(b []byte) []byte

// An inputKind is a generator of lines, with its name. The lines may depend on the size of the whole dataset.
type inputKind struct {
	name  string
	lines func(r *rand.Rand, s datasetStream) lineMaker
}

// A datasetStream is a part of a dataset that is generated in parallel with the others.
type datasetStream struct {
	index int
	size  int // of the whole dataset
}

var (
	textKind    = inputKind{"text", text}
	recordsKind = inputKind{"records", records}
	visitsKind  = inputKind{"visits", visits}
	clicksKind  = inputKind{"clicks", clicks}
)

func appendRandom(b []byte, r *rand.Rand, alphabet string, n int) []byte {
	for range n {
		b = append(b, alphabet[r.IntN(len(alphabet))])
	}
	return b
}

const (
	lower = "abcdefghijklmnopqrstuvwxyz"
	alnum = lower + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// vocabulary returns a million words, of which the common ones are short, and a Zipf law over them.
func vocabulary(r *rand.Rand) ([][]byte, *rand.Zipf) {
	words := make([][]byte, 1e6)
	for rank := range words {
		digits := len(strconv.Itoa(rank))
		words[rank] = appendRandom(nil, r, lower, 1+digits+r.IntN(2*digits))
	}
	return words, rand.NewZipf(r, 1.1, 2.7, uint64(len(words)-1))
}

func text(r *rand.Rand, _ datasetStream) lineMaker {
	words, zipf := vocabulary(r)
	return func(b []byte) []byte {
		for range 4 + r.IntN(16) {
			b = append(append(b, words[zipf.Uint64()]...), ' ')
		}
		return b[:len(b)-1]
	}
}

// records makes 100-byte lines: a random 10-byte key, a tab and a half-compressible payload.
func records(r *rand.Rand, _ datasetStream) lineMaker {
	return func(b []byte) []byte {
		b = append(appendRandom(b, r, alnum, 10), '\t')
		b = appendRandom(b, r, alnum, 40)
		for range 12 {
			c := alnum[r.IntN(16)]
			b = append(b, c, c, c, c)
		}
		return b
	}
}

// visits makes ip,url,date,cents lines with about four visits for each address.
func visits(r *rand.Rand, s datasetStream) lineMaker {
	addresses := uint32(s.size/55/4 + 1)
	return func(b []byte) []byte {
		ip := r.Uint32N(addresses) * 2654435761
		b = fmt.Appendf(b, "%d.%d.%d.%d,/", ip>>24, ip>>16&255, ip>>8&255, ip&255)
		b = appendRandom(b, r, lower, 12+r.IntN(24))
		return fmt.Appendf(b, ",2026-%02d-%02d,%d", 1+r.IntN(12), 1+r.IntN(28), r.IntN(10000))
	}
}

// clicks makes JSON lines, in no time order, whose users follow a Zipf law.
func clicks(r *rand.Rand, s datasetStream) lineMaker {
	users := rand.NewZipf(r, 1.05, 20, uint64(s.size/1000+1))
	return func(b []byte) []byte {
		b = fmt.Appendf(b, `{"user":"user-%09d","ts":%d,"path":"/`, users.Uint64(), 1790000000+r.IntN(30*86400))
		b = appendRandom(b, r, lower, 8+r.IntN(24))
		return fmt.Appendf(b, `","status":%d}`, 200+100*r.IntN(4))
	}
}

// keyOrders are records whose keys are hard on some sorting methods.
var keyOrders = []inputKind{
	rekeyed("presorted", func(i, _ int) int { return i }),
	rekeyed("reversed", func(i, n int) int { return n - i }),
	rekeyed("equal", func(_, _ int) int { return 0 }),
	{"shared-prefix", sharedPrefix},
}

// rekeyed returns records in which the ith of n has the key of rank(i, n), among n keys spread evenly over all possible
// ones.
func rekeyed(name string, rank func(i, n int) int) inputKind {
	const (
		digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ" + lower
		keys   = 839299365868340224 // 62 to the 10th
	)
	return inputKind{name, func(r *rand.Rand, s datasetStream) lineMaker {
		next, i, n := records(r, s), 0, s.size/100+1
		return func(b []byte) []byte {
			start, key := len(b), rank(i, n)*(keys/(n+1))
			b = next(b)
			for at := start + 9; at >= start; at-- {
				b[at], key = digits[key%62], key/62
			}
			i++
			return b
		}
	}}
}

// sharedPrefix puts the same 40 bytes before each key, and shortens the payload by as much.
func sharedPrefix(r *rand.Rand, s datasetStream) lineMaker {
	next, prefix := records(r, s), bytes.Repeat([]byte("prefix-/"), 5)
	return func(b []byte) []byte {
		b = next(append(b, prefix...))
		return b[:len(b)-len(prefix)]
	}
}

// joined runs the lines of k together, into lines of just over length bytes.
func (k inputKind) joined(length int) inputKind {
	return inputKind{fmt.Sprintf("%s-joined%d", k.name, length), func(r *rand.Rand, s datasetStream) lineMaker {
		next := k.lines(r, s)
		return func(b []byte) []byte {
			for end := len(b) + length; len(b) <= end; {
				b = append(next(b), ' ')
			}
			return b[:len(b)-1]
		}
	}}
}

// number makes lines that hold n.
func number(n int) inputKind {
	return inputKind{fmt.Sprint("number", n), func(*rand.Rand, datasetStream) lineMaker {
		return func(b []byte) []byte { return strconv.AppendInt(b, int64(n), 10) }
	}}
}
