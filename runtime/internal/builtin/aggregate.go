package builtin

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// An aggregator computes one function of Hadoop's aggregate package over a key's values.
// The text of its errors follows the key in a message, so it begins with a verb.
type aggregator interface {
	add(value []byte) error
	report() ([]byte, error)
}

var aggregators = []struct {
	name  string
	start func() aggregator
}{
	{"LongValueSum", func() aggregator { return &longValue{op: Sum} }},
	{"LongValueMax", func() aggregator { return &longValue{op: Max, total: math.MinInt64} }},
	{"LongValueMin", func() aggregator { return &longValue{op: Min, total: math.MaxInt64} }},
	{"DoubleValueSum", func() aggregator { return new(doubleSum) }},
	{"StringValueMax", func() aggregator { return &stringValue{sign: 1} }},
	{"StringValueMin", func() aggregator { return &stringValue{sign: -1} }},
	{"UniqValueCount", func() aggregator { return new(distinctValues) }},
	{"ValueHistogram", func() aggregator { return new(histogram) }},
}

// aggregatorFor returns a new aggregator for a key of the form FUNCTION:ID.
func aggregatorFor(key []byte) (aggregator, error) {
	function, _, found := bytes.Cut(key, []byte(":"))
	for _, a := range aggregators {
		if found && bytes.EqualFold(function, []byte(a.name)) {
			return a.start(), nil
		}
	}
	var names []string
	for _, a := range aggregators {
		names = append(names, a.name)
	}
	return nil, fmt.Errorf("names no function: emit FUNCTION:ID, where FUNCTION is one of %s", strings.Join(names, ", "))
}

func aggregateError(key []byte, err error) error {
	return wire.Lasting(fmt.Errorf("aggregate: the key %.80q %w", key, err))
}

// aggregate adds the current record to its group's aggregator. If first is set, it emits the previous result and begins a new one.
func (r *Reducer) aggregate(first bool) error {
	key, order, value := r.groups.Fields()
	if !r.ByOrder {
		order = nil
	}
	if first {
		if err := r.endGroup(); err != nil {
			return err
		}
		next, err := aggregatorFor(key)
		if err != nil {
			return aggregateError(key, err)
		}
		r.open, r.aggregator = true, next
	}
	if !r.Final && !combines(r.aggregator) {
		r.Emitted++
		return r.Out.Append(key, order, value)
	}
	if err := r.aggregator.add(value); err != nil {
		return aggregateError(key, err)
	}
	// As with Sum, only a key's whole total counts as an overflow. A combiner emits the partial sum, and starts again from this value.
	if sum, ok := r.aggregator.(*longValue); ok && !r.Final && sum.carry != 0 {
		n, _ := parseLong(value)
		sum.total, sum.carry = sum.total-n, 0
		return r.aggregate(true)
	}
	return nil
}

// combines reports whether a partial result can replace its values. A sum of doubles cannot, since its
// rounding would depend on where the spills fell.
func combines(a aggregator) bool {
	switch a.(type) {
	case *longValue, *stringValue:
		return true
	}
	return false
}

func (r *Reducer) emitAggregate(key, order []byte) error {
	if !r.Final && !combines(r.aggregator) {
		return nil
	}
	report, err := r.aggregator.report()
	if err != nil {
		return aggregateError(key, err)
	}
	r.Emitted++
	if !r.Final {
		return r.Out.Append(key, order, report)
	}
	_, id, _ := bytes.Cut(key, []byte(":"))
	return r.Out.Append(id, nil, report)
}

// errOverflow is returned where Java's sum would wrap around.
var errOverflow = errors.New("has a sum that overflows 64 bits: emit smaller numbers, or add them in a plugin")

func parseLong(value []byte) (int64, error) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("has %.80q where it needs a 64-bit decimal integer, without spaces", value)
	}
	return n, nil
}

type longValue struct {
	op    Op
	total int64
	carry int
}

func (a *longValue) add(value []byte) error {
	n, err := parseLong(value)
	total, carry := a.op.apply(a.total, n)
	a.total, a.carry = total, a.carry+carry
	return err
}

func (a *longValue) report() ([]byte, error) {
	if a.carry != 0 {
		return nil, errOverflow
	}
	return strconv.AppendInt(nil, a.total, 10), nil
}

type doubleSum struct{ total float64 }

func (a *doubleSum) add(value []byte) error {
	x, ok := parseJavaDouble(string(value))
	if !ok {
		return fmt.Errorf("has %.80q where it needs a number, such as 1.5 or 2e-3", value)
	}
	a.total += x
	return nil
}

func (a *doubleSum) report() ([]byte, error) { return []byte(formatJavaDouble(a.total)), nil }

type stringValue struct {
	sign int // the result of the comparison by which a value replaces the best: 1 for the maximum, -1 for the minimum
	seen bool
	best []byte
}

func (a *stringValue) add(value []byte) error {
	if !a.seen || compareAsUTF16(value, a.best) == a.sign {
		a.seen, a.best = true, append(a.best[:0], value...)
	}
	return nil
}

func (a *stringValue) report() ([]byte, error) { return a.best, nil }

// The distinct values of one key are held in memory. The limit is fixed, so that a job succeeds or fails alike on every machine.
const (
	distinctLimit    = 128 << 20
	distinctOverhead = 64 // bytes that the map spends on a value
)

type distinctValues struct {
	counts map[string]int64
	size   int
}

func (a *distinctValues) count(value []byte, n int64) error {
	before, known := a.counts[string(value)]
	if known && n == 0 {
		return nil
	}
	if !known {
		a.size += len(value) + distinctOverhead
		if a.size > distinctLimit {
			return fmt.Errorf("has more distinct values than fit in %d MiB (over %d): make the value part of the key, and count those keys in a second stage",
				distinctLimit>>20, len(a.counts))
		}
	}
	if a.counts == nil {
		a.counts = map[string]int64{}
	}
	total, carry := Sum.apply(before, n)
	if carry != 0 {
		return errOverflow
	}
	a.counts[string(value)] = total
	return nil
}

func (a *distinctValues) add(value []byte) error { return a.count(value, 0) }

func (a *distinctValues) report() ([]byte, error) {
	return strconv.AppendInt(nil, int64(len(a.counts)), 10), nil
}

type histogram struct{ distinctValues }

// add takes either a plain value, or a value followed by a tab and its count.
func (a *histogram) add(value []byte) error {
	tab := bytes.LastIndexByte(value, '\t')
	if tab < 0 {
		return a.count(value, 1)
	}
	n, err := parseLong(value[tab+1:])
	if err != nil {
		return err
	}
	return a.count(value[:tab], n)
}

// report gives the number of values, and their counts' minimum, median, maximum, mean and standard deviation.
func (a *histogram) report() ([]byte, error) {
	counts := slices.Sorted(maps.Values(a.counts))
	var total int64
	for _, n := range counts {
		var carry int
		total, carry = Sum.apply(total, n)
		if carry != 0 {
			return nil, errOverflow
		}
	}
	mean, squares := float64(total)/float64(len(counts)), 0.0
	for _, n := range counts {
		distance := float64(n) - mean
		squares += float64(distance * distance) // the conversion forbids a fused multiply-add, which would round differently
	}
	return fmt.Appendf(nil, "%d\t%d\t%d\t%d\t%s\t%s", len(counts), counts[0], counts[len(counts)/2], counts[len(counts)-1],
		formatJavaDouble(mean), formatJavaDouble(math.Sqrt(squares/float64(len(counts))))), nil
}
