package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(c *cobra.Command) {
		if c.Hidden {
			return
		}
		if _, examples, _ := strings.Cut(c.UsageString(), "Examples:"); examples == "" || !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("the help of %s shows no example of it", c.CommandPath())
		}
		for _, sub := range c.Commands() {
			check(sub)
		}
	}
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	check(root)
}
