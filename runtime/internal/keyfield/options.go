// Package keyfield partitions and sorts keys by their fields, with the options of Hadoop's
// KeyFieldBasedPartitioner and KeyFieldBasedComparator. Where Hadoop and GNU sort disagree on an
// order, it follows GNU sort.
package keyfield

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// JavaString is the option that hashes the whole key, as KeyFieldBasedPartitioner does when it is given no fields.
const JavaString = "string"

// Fields are the parts of a key that some options select.
type Fields struct {
	separator []byte
	specs     []keySpec
}

// A keySpec is one -k option. Fields and characters count from 1; an end of 0 is the end of the key or field.
type keySpec struct {
	field, char, endField, endChar int
	numeric, reverse               bool
}

var (
	keyOption    = regexp.MustCompile(`^(\d{1,6})(?:\.(\d{1,6}))?([nr]*)(?:,(\d{1,6})(?:\.(\d{1,6}))?([nr]*))?$`)
	globalOption = regexp.MustCompile(`^-[nr]+$`)
)

// Parse reads options such as "-k1,1 -k2,2nr".
func Parse(options, separator string) (*Fields, error) {
	f := &Fields{separator: []byte(separator)}
	if options == JavaString {
		return f, nil
	}
	var global string
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		if globalOption.MatchString(words[0]) {
			global += words[0]
			continue
		}
		word := words[0]
		if word == "-k" && len(words) > 1 {
			words = words[1:]
			word += words[0]
		}
		p, ok := parseKeySpec(word)
		if !ok {
			return nil, fmt.Errorf("%q is not a key option: write -n, -r or -kF[.C][nr][,F[.C][nr]], counting from 1, as in -k1,1 -k2,2nr", word)
		}
		f.specs = append(f.specs, p)
	}
	if f.specs == nil {
		f.specs = []keySpec{{field: 1, char: 1}}
	}
	for i, p := range f.specs {
		if !p.numeric && !p.reverse {
			f.specs[i].setFlags(global)
		}
	}
	return f, nil
}

func parseKeySpec(word string) (p keySpec, ok bool) {
	rest, isKey := strings.CutPrefix(word, "-k")
	m := keyOption.FindStringSubmatch(rest)
	if !isKey || m == nil {
		return p, false
	}
	number := func(digits string, absent int) int {
		if n, err := strconv.Atoi(digits); err == nil {
			return n
		}
		return absent
	}
	p = keySpec{field: number(m[1], 1), char: number(m[2], 1), endField: number(m[4], 0), endChar: number(m[5], 0)}
	p.setFlags(m[3] + m[6])
	return p, p.field > 0 && p.char > 0 && (m[4] == "" || p.endField > 0)
}

func (p *keySpec) setFlags(flags string) {
	p.numeric, p.reverse = strings.Contains(flags, "n"), strings.Contains(flags, "r")
}

// start returns where a field begins, or -1 if the key has too few.
func (f *Fields) start(key []byte, field int) (at int) {
	for ; field > 1; field-- {
		i := bytes.Index(key[at:], f.separator)
		if i < 0 {
			return -1
		}
		at += i + len(f.separator)
	}
	return at
}

// cut returns the bytes of a key that one option selects, or none if the key lacks that field.
func (f *Fields) cut(key []byte, p keySpec) []byte {
	from, to := f.start(key, p.field), len(key)
	if from < 0 {
		return nil
	}
	if last := f.start(key, p.endField); p.endField > 0 && last >= 0 {
		if p.endChar > 0 {
			to = min(to, last+p.endChar)
		} else if i := bytes.Index(key[last:], f.separator); i >= 0 {
			to = last + i
		}
	}
	return key[min(from+p.char-1, to):to]
}
