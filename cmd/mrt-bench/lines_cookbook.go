package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
)

var (
	documentsKind = inputKind{"documents", documents}
	customersKind = inputKind{"customers", customers}
	ordersKind    = inputKind{"orders", orders}
	hotOrdersKind = inputKind{"hot-orders", hotOrders}
	productsKind  = inputKind{"products", products}
)

const (
	productCount    = 20_000
	customerBytes   = 70 // about the mean length of a line
	ordersToOne     = 9  // bytes of orders for each byte of customers
	idsInEachStream = 100_000_000
)

// wordSample is a million words drawn from the Zipf law, and where each starts. Picking from it is much faster than
// drawing from the law.
var wordSample = sync.OnceValues(func() (sample []byte, starts []int32) {
	words, zipf := vocabulary(rand.New(rand.NewPCG(0, 0)))
	for range 1 << 20 {
		starts = append(starts, int32(len(sample)))
		sample = append(append(sample, words[zipf.Uint64()]...), ' ')
	}
	return sample, append(starts, int32(len(sample)))
})

// appendWords appends n words, with a space between each two.
func appendWords(b []byte, r *rand.Rand, n int) []byte {
	sample, starts := wordSample()
	for range n {
		i := r.IntN(len(starts) - 1)
		b = append(b, sample[starts[i]:starts[i+1]]...)
	}
	return b[:len(b)-1]
}

// documents makes JSON lines of about 1 KB with rising ids. About a fifth repeat an earlier text, of any stream.
func documents(r *rand.Rand, s datasetStream) lineMaker {
	source, id := rand.NewPCG(0, 0), s.index*idsInEachStream
	prose := rand.New(source)
	return func(b []byte) []byte {
		id++
		b = fmt.Appendf(b, `{"id":%d,"url":"https://site%d.example/`, id, r.IntN(50_000))
		b = append(appendRandom(b, r, lower, 8+r.IntN(24)), `","text":"`...)
		source.Seed(r.Uint64N(uint64(s.size/500+1)), 1)
		for range prose.IntN(4) {
			b = append(appendWords(b, prose, 10+prose.IntN(100)), `\n`...)
		}
		return append(appendWords(b, prose, 10+prose.IntN(100)), `"}`...)
	}
}

// customers makes CSV rows with rising ids. One name in ten needs quotes.
func customers(r *rand.Rand, _ datasetStream) lineMaker {
	id := 0
	return func(b []byte) []byte {
		id++
		b = fmt.Appendf(b, "C%08d,", id)
		if r.IntN(10) == 0 {
			b = append(appendWords(append(b, '"'), r, 2), `, Ltd"`...)
		} else {
			b = appendWords(b, r, 3)
		}
		b = append(appendRandom(append(b, ','), r, lower, 8+r.IntN(12)), "@mail.example,"...)
		b = appendRandom(b, r, "ABCDEFGH", 2)
		return fmt.Appendf(b, ",20%d-%02d-%02d", 10+r.IntN(16), 1+r.IntN(12), 1+r.IntN(28))
	}
}

// orders makes CSV rows in no order of customer. A few name a customer or a product that does not exist.
func orders(r *rand.Rand, s datasetStream) lineMaker {
	id, customers := s.index*idsInEachStream, s.size/ordersToOne/customerBytes*102/100+1
	return func(b []byte) []byte {
		id++
		b = fmt.Appendf(b, "%d,C%08d,2026-%02d-%02d,P%05d,%d,", id, r.IntN(customers), 1+r.IntN(12), 1+r.IntN(28),
			r.IntN(productCount*102/100), r.IntN(50_000))
		if r.IntN(10) == 0 {
			return append(appendWords(append(b, '"'), r, 4), `, thanks"`...)
		}
		return appendWords(b, r, 1+r.IntN(10))
	}
}

// hotOrders gives two orders in five to the first customer.
func hotOrders(r *rand.Rand, s datasetStream) lineMaker {
	usual := orders(r, s)
	return func(b []byte) []byte {
		b = usual(b)
		if r.IntN(5) < 2 {
			copy(b[bytes.IndexByte(b, 'C'):], "C00000001")
		}
		return b
	}
}

func products(r *rand.Rand, _ datasetStream) lineMaker {
	sku := 0
	return func(b []byte) []byte {
		sku++
		return appendWords(fmt.Appendf(b, "P%05d,", sku), r, 4)
	}
}
