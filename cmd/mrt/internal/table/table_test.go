package table

import (
	"strings"
	"testing"
)

func TestWrite(t *testing.T) {
	long := strings.Repeat("x", 40)
	for name, c := range map[string]struct {
		names []string
		rows  [][]string
		width int
		want  string
	}{
		"numbers go to the right, and a wide character takes two places": {
			[]string{"city", "n"}, [][]string{{"東京都", "1,200"}, {"Rome", "7"}, {"Oslo"}}, 0,
			"city        n\n------  -----\n東京都  1,200\nRome        7\nOslo\n",
		},
		"a cell stays on its line, and cannot command the terminal": {
			[]string{"a\tb"}, [][]string{{"1\n\x1b[2J\xff"}}, 0,
			"a\\tb\n--------------\n1\\n\\x1b[2J\\xff\n",
		},
		"spaces at a cell's ends are shown": {[]string{"key"}, [][]string{{"C1 "}, {"C 2"}}, 0, "key\n-----\n\"C1 \"\nC 2\n"},
		"the widest column is cut": {
			[]string{"id", "text"}, [][]string{{"a", long}}, 30,
			"id  text\n--  " + strings.Repeat("-", 26) + "\na   " + long[:25] + "…\n",
		},
		"columns that do not fit follow below": {
			[]string{"first", "second", "third"}, [][]string{{"a", "b", "c"}}, 14,
			"first  second\n-----  ------\na      b\n\nthird\n-----\nc\n",
		},
		"a terminal may be narrower than one column": {[]string{"name"}, [][]string{{"東京都"}}, 4, "name\n----\n東…\n"},
		"no columns": {nil, [][]string{{}}, 80, ""},
	} {
		var out strings.Builder
		if err := Write(&out, c.names, c.rows, c.width); err != nil || out.String() != c.want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", name, err, &out, c.want)
		}
	}
}
