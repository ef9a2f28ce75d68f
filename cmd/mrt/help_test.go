package main

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt"
	"github.com/mrt/mrt/cmd/mrt/internal/helptext"
	"github.com/mrt/mrt/runtime/spec"
)

func TestEveryCommandHasAParagraphAndAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(c *cobra.Command) {
		if c.Hidden {
			return
		}
		if _, examples, _ := strings.Cut(c.UsageString(), "Examples:"); examples == "" || !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("the help of %s shows no example of it", c.CommandPath())
		}
		paragraph, _, _ := strings.Cut(c.Long, "\n\n")
		if len(paragraph) <= len(c.Short) || !strings.HasSuffix(paragraph, ".") {
			t.Errorf("the help of %s does not start with a paragraph: %q", c.CommandPath(), paragraph)
		}
		if !c.DisableFlagParsing {
			wantFitsTerminal(t, c.Long)
		}
		if c.Parent() == c.Root() && c.GroupID == "" {
			t.Errorf("%s is in none of commandGroups", c.CommandPath())
		}
		for _, sub := range c.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}

func wantFitsTerminal(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > helptext.Width {
			t.Errorf("a line of help is too long for a terminal: %q", line)
		}
	}
}

func TestHelpOnTheSpecHasEveryKeyOfTheDecoder(t *testing.T) {
	keys := helptext.KeysOf(mrt.SpecManual, mrt.HadoopManual)
	if got, want := slices.Sorted(slices.Values(keys.Names())), slices.Sorted(slices.Values(spec.KeyNames())); !slices.Equal(got, want) {
		t.Errorf("help has the keys %q, and the decoder %q", got, want)
	}
	for _, k := range keys {
		if k.Type == "" || k.Meaning == "" {
			t.Errorf("help does not explain %+v", k)
		}
	}
	if text := keys.String(); strings.Contains(text, "`") || strings.Contains(text, "](") {
		t.Error("help shows Markdown")
	}
	wantFitsTerminal(t, keys.String())
}
