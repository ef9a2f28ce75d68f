package pattern

import (
	"errors"
	"strings"
	"testing"
)

func TestRangesGiveAndMatchWhatAShellGives(t *testing.T) {
	for text, want := range map[string]string{
		"{1..3}": "1 2 3", "{08..11}": "08 09 10 11", "{9..011}": "009 010 011", "{10..08}": "10 09 08", "{0..10..5}": "0 5 10",
		"{7..1..-3}": "7 4 1", "{1..2..0}": "1 2", "{-1..1}": "-1 0 1", "{-01..1}": "-01 000 001", "{5..5}": "5", "{c..a}": "c b a", "{A..E..2}": "A C E",
		"{1..2}-{01..02}": "1-01 1-02 2-01 2-02", "{x,{1..2}/y}": "x 1/y 2/y", "é{1..2}é": "é1é é2é",
		`\{1..3\}`: "{1..3}", "{x,1..3}": "x 1..3",
	} {
		got, err := Texts(text)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
		m, _ := Compile(text)
		for _, name := range strings.Fields(want) {
			if !m.Matches(name) || m.Matches("0"+name) || m.Matches(name+"7") {
				t.Errorf("%s does not match just %s", text, name)
			}
		}
	}
}

func TestTheLimit(t *testing.T) {
	m, err := Compile("part-{00000..99999}")
	if err != nil || !m.Matches("part-54321") || m.Matches("part-5432") {
		t.Errorf("the longest range does not match as it should: %v", err)
	}
	for _, text := range []string{"{0..100000}", "{1..99999999999999999999999}", "{-99999999999999999..999999999999999999}", strings.Repeat("{a/,b/}", 16) + "{1..9999}"} {
		if _, err := Compile(text); !errors.Is(err, ErrTooMany) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	const cube = "{1..999}/{1..999}/{1..999}"
	if m, err := Compile(cube); err != nil || !m.Matches("7/77/777") {
		t.Errorf("ranges that are only matched were multiplied: %v", err)
	}
	if _, err := Texts(cube); !errors.Is(err, ErrTooMany) {
		t.Errorf("got %v", err)
	}
}
