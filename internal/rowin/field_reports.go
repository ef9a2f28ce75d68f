package rowin

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
)

// Reports says which fields the records have had. It is empty if there were no records.
func (b *Binder) Reports() []wire.FieldReport {
	switch {
	case b.source == nil:
		return nil
	case b.message != "":
		return []wire.FieldReport{{Field: b.message, Name: b.message, Found: b.foundInMessage}}
	case b.whole != nil:
		return nil
	}
	return b.reports
}

// offerNames takes names that the data has. For each field that has not been found, it keeps the most similar, to suggest in a warning.
func (b *Binder) offerNames(given []string) {
	const longest = 200
	for _, name := range given {
		if len(name) > longest || slices.ContainsFunc(b.names, func(n names.Name) bool { return n.Match([]string{name}) > names.None }) {
			continue
		}
		for i := range b.reports {
			if r := &b.reports[i]; !r.Found {
				r.Nearest = names.Nearer(r.Name, r.Nearest, name)
			}
		}
	}
}

// noteMembers is called after a batch of JSON. While some field has not been found, it collects the names in a few of the records.
func (b *Binder) noteMembers() {
	const first, seldom = 16, 4096
	allFound := true
	for i := range b.reports {
		r := &b.reports[i]
		r.Found = r.Found || b.json.fields[i].spellings > 0
		allFound = allFound && r.Found
	}
	for i := 0; i < len(b.records) && !allFound; i, b.looked = i+1, b.looked+1 {
		if r := &b.records[i]; !r.Bad && (b.looked < first || b.looked%seldom == 0) {
			b.offerNames(b.memberNames(nil, nil, bytes.TrimSpace(b.cutter.Bytes[r.Start:r.End])))
		}
	}
}

// memberNames adds the dotted paths in a value to a list.
func (b *Binder) memberNames(list, path []string, value []byte) []string {
	const deepest, most = 5, 200
	if value[0] != '{' || len(path) == deepest {
		return list
	}
	_ = b.eachItem(value, func(name, item []byte) error {
		if len(list) < most {
			own := append(slices.Clip(path), string(name))
			list = b.memberNames(append(list, strings.Join(own, ".")), own, item)
		}
		return nil
	})
	return list
}
