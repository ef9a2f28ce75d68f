package main

import (
	"cmp"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
)

// A rowComparison says how to compare two outputs that are CSV with a header in each part. Engines name columns and
// format numbers differently, so headers are ignored and numbers are compared by value.
type rowComparison int

const (
	notRows rowComparison = iota
	rowsInOrder
	rowsInAnyOrder
	// rowsByChecksum is for millions of rows in any order. Their numbers must agree to six decimal places.
	rowsByChecksum
)

// tolerance is the relative difference allowed between two numbers, since engines round their sums differently.
const tolerance = 1e-13

// A cell is a number, or else text.
type cell struct {
	isNumber bool
	number   float64
	text     string
}

func parseCell(text string) cell {
	// The first byte rules out most text, for which ParseFloat would allocate an error.
	if text != "" && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') {
		if n, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(n, 0) {
			return cell{isNumber: true, number: n}
		}
	}
	return cell{text: text}
}

func (c cell) String() string {
	if c.isNumber {
		return strconv.FormatFloat(c.number, 'f', -1, 64)
	}
	return strconv.Quote(c.text)
}

func (c cell) compare(other cell) int {
	return cmp.Or(cmp.Compare(c.number, other.number), cmp.Compare(c.text, other.text))
}

func (c cell) agrees(other cell) bool {
	if c.isNumber && other.isNumber {
		return math.Abs(c.number-other.number) <= tolerance*max(math.Abs(c.number), math.Abs(other.number))
	}
	return c == other
}

// digestRows keeps the rows of an output, or only their checksum if the workload has too many.
func digestRows(w workload, dir string) (d digest, err error) {
	var encoded []byte
	err = eachRow(dir, func(row []cell) {
		d.lines++
		if w.rows == rowsByChecksum {
			encoded = appendRounded(encoded[:0], row)
			d.hashes += hash(encoded)
		} else {
			d.rows = append(d.rows, slices.Clone(row))
		}
	})
	if err == nil && d.lines == 0 {
		return d, errors.New("the output has no rows, so it cannot be checked: try a larger --size")
	}
	if w.rows == rowsInAnyOrder {
		slices.SortFunc(d.rows, func(a, b []cell) int { return slices.CompareFunc(a, b, cell.compare) })
	}
	return d, err
}

// eachRow hands over the rows below each part's header. A row is valid only during the call.
func eachRow(dir string, use func([]cell)) error {
	return eachFile(dir, "part-", func(f *os.File) error {
		r := csv.NewReader(f)
		r.ReuseRecord = true
		var row []cell
		for header := true; ; header = false {
			record, err := r.Read()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("%s: %w", f.Name(), err)
			}
			if header {
				continue
			}
			row = row[:0]
			for _, text := range record {
				row = append(row, parseCell(text))
			}
			use(row)
		}
	})
}

func appendRounded(b []byte, row []cell) []byte {
	for _, c := range row {
		if c.isNumber {
			b = binary.LittleEndian.AppendUint64(append(b, 'n'), math.Float64bits(math.Round(c.number*1e6)))
		} else {
			b = append(binary.AppendUvarint(append(b, 't'), uint64(len(c.text))), c.text...)
		}
	}
	return b
}

// compareRows returns an error that names the first row that differs. Both lists must have the same length.
func compareRows(got, first [][]cell) error {
	for i := range got {
		if !slices.EqualFunc(got[i], first[i], cell.agrees) {
			return fmt.Errorf("the output differs from the first one of this job: row %d is %v, and was %v", i+1, got[i], first[i])
		}
	}
	return nil
}
