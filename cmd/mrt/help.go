package main

import "github.com/spf13/cobra"

var builtinExamples = map[string]string{
	"help":       "  mrt help submit",
	"completion": "  source <(mrt completion bash)",
	"bash":       "  source <(mrt completion bash)",
	"zsh":        "  source <(mrt completion zsh)",
	"fish":       "  mrt completion fish | source",
	"powershell": "  mrt completion powershell | Out-String | Invoke-Expression",
}

// addHelpAndCompletion adds cobra's own commands early, to give them examples.
func addHelpAndCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, c := range root.Commands() {
		switch c.Name() {
		case "completion":
			// Cobra checks the arguments only of a command that runs, so an unknown shell would pass.
			c.RunE = func(c *cobra.Command, _ []string) error { return c.Help() }
			for _, shell := range c.Commands() {
				shell.Example = builtinExamples[shell.Name()]
			}
			fallthrough
		case "help":
			c.Example = builtinExamples[c.Name()]
		}
	}
}
