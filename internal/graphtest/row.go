package graphtest

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"time"
)

// A Row is what every step takes and gives. Its numbers are never negative, and its texts have no NUL.
type Row struct {
	K     int            `json:"k"`
	V     int            `json:"v"`
	Name  string         `json:"name"`
	Tags  []string       `json:"tags" mrt:"tags,optional"`
	Sizes map[string]int `json:"sizes" mrt:"sizes,optional"`
	Note  *string        `json:"note"`
	At    time.Time      `json:"at"`
	// Trap makes one step fail on the row: see trapFor.
	Trap string `json:"trap" mrt:"trap,optional"`
}

// String returns the same text for rows that mean the same, whatever their time zones, and whether an empty list is nil or not.
func (r Row) String() string { return string(r.appendText(nil)) }

// appendText does without fmt, since every step of every random pipeline takes the digest of each row.
func (r Row) appendText(text []byte) []byte {
	for _, n := range []int64{int64(r.K), int64(r.V), r.At.UnixMicro()} {
		text = append(strconv.AppendInt(text, n, 10), ' ')
	}
	text = append(strconv.AppendQuote(text, r.Name), " ["...)
	for i, tag := range r.Tags {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendQuote(text, tag)
	}
	text = append(text, ']')
	names := make([]string, 0, 4)
	for name := range r.Sizes {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		text = append(append(append(text, ' '), name...), '=')
		text = strconv.AppendInt(text, int64(r.Sizes[name]), 10)
	}
	if r.Note != nil {
		text = strconv.AppendQuote(append(text, ' '), *r.Note)
	}
	return text
}

// The functions below stand for user code, so both the pipeline and the expected results call them. None changes its arguments.

// digest depends on every field, so that a wrong one shows in whatever is made from the row.
func digest(r Row, side int) int {
	hash := fnv.New64a()
	_, _ = hash.Write(r.appendText(strconv.AppendInt(make([]byte, 0, 256), int64(side), 10)))
	return int(hash.Sum64() >> 24)
}

func mapped(r Row, side int) Row {
	d := digest(r, side)
	r.K, r.V, r.At = (r.K+d%2)%40, d%1000, r.At.Add(time.Duration(d%30)*time.Hour)
	switch d / 1000 % 5 {
	case 0:
		r.Tags = append([]string{r.Name}, r.Tags[:min(len(r.Tags), 2)]...)
	case 1:
		r.Note = new(fmt.Sprint("note ", r.V))
	case 2:
		r.Sizes = map[string]int{"v": r.V, fmt.Sprint("k", r.K%3): len(r.Sizes)}
	case 3:
		r.Tags, r.Note = r.Tags[min(len(r.Tags), 1):], nil
	}
	return r
}

func passes(r Row, side int) bool { return digest(r, side)%4 > 0 }

// spread gives up to three rows. Only the last has the trap, so the others pass the step that then fails.
func spread(r Row, side int) (rows []Row) {
	count := []int{0, 1, 1, 2, 3}[digest(r, side)%5]
	for i := range count {
		rows = append(rows, mapped(r, side+i))
		if i < count-1 {
			rows[i].Trap = ""
		}
	}
	return rows
}

// paired merges the right row, if there is one, into the left.
func paired(l Row, r *Row, side int) Row {
	if r == nil {
		return mapped(l, side)
	}
	l.V = digest(l, digest(*r, side)) % 1000
	l.K, l.Tags, l.Note = (l.V+r.K)%40, r.Tags, r.Note
	return l
}

// folded sums up one key's rows. Unless they are in order, it gives the same for any order.
func folded(key string, rows []Row, inOrder bool, side int) Row {
	sum, greatest, greatestDigest := 0, rows[0], -1
	for _, r := range rows {
		d := digest(r, side)
		if inOrder {
			sum *= 31
		}
		sum = (sum + d) % 1_000_003
		if d > greatestDigest {
			greatest, greatestDigest = r, d
		}
	}
	greatest.V, greatest.Name = sum, key
	return greatest
}

// A summary is the values of one key's aggregates.
type summary struct {
	count, sum int
	least      Row      // by its digest
	name       string   // of the row with the greatest digest
	tags       []string // likewise
	topTimes   []time.Time
}

// topTimes is how many rows' times a summary has.
const topTimes = 3

func (s summary) row(key string) Row {
	r := s.least
	r.K, r.V, r.Name, r.Tags = s.count%40, s.sum%1_000_003, key, append([]string{s.name}, s.tags[:min(len(s.tags), 2)]...)
	for _, at := range s.topTimes {
		r.V = (31*r.V + int(at.UnixMicro()%1_000_003)) % 1_000_003
	}
	return r
}

// An outline is a part of a row that many rows share, of the types that a key may have.
type outline struct {
	K    int
	Tags []string
	Note *string
	Day  time.Time
}

func outlineOf(r Row) outline {
	return outline{r.K % 5, r.Tags[:min(len(r.Tags), 1)], r.Note, r.At.Truncate(240 * time.Hour)}
}

func (o outline) row() Row {
	return Row{K: o.K, Name: "outline", Tags: o.Tags, Note: o.Note, At: o.Day}
}

// topRows is how many rows a Top keeps.
const topRows = 9

// A KeyType says what an op's key is.
type KeyType string

// The types of key.
const (
	ByNumber KeyType = "number"
	ByName   KeyType = "name"
	ByStruct KeyType = "struct"
)

type structKey struct {
	Day  time.Time
	Tags []string
}

func numberOf(r *Row, side int) int { return (r.K + side) % 37 }

func structOf(r *Row) structKey {
	return structKey{r.At.Truncate(240 * time.Hour), r.Tags[:min(len(r.Tags), 1)]}
}

// A moment is a row's time in an as-of join. Its digest breaks ties, since the order of the rows is seldom promised.
type moment struct {
	At     time.Time
	Digest int
}

func momentOf(r *Row) moment { return moment{r.At, digest(*r, 0)} }

func (m moment) compare(other moment) int {
	return cmp.Or(m.At.Compare(other.At), cmp.Compare(m.Digest, other.Digest))
}

// The text of a key sorts as the key does.
func numberText(key int) string { return fmt.Sprintf("%02d", key) }

func (k structKey) text() string {
	text := k.Day.UTC().Format(time.DateOnly)
	for _, tag := range k.Tags {
		text += " " + tag
	}
	return text
}

func (op Op) keyText(r Row, side int) string {
	switch op.Key {
	case ByName:
		return r.Name
	case ByStruct:
		return structOf(&r).text()
	}
	return numberText(numberOf(&r, side))
}
