package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt"
	"github.com/mrt/mrt/cmd/mrt/internal/helptext"
)

// commandGroups are in the order of use. Within each, the commands stand in the order in which they were added.
var commandGroups = []struct {
	title    string
	commands []string
}{
	{"Write and run a job:", []string{"head", "schema", "new", "plan", "submit", "streaming"}},
	{"See how it goes:", []string{"status", "logs", "report", "list"}},
	{"Mend it, stop it and tidy up:", []string{"replay", "swap", "kill", "clean"}},
	{"About mrt:", []string{"version", "completion", "help"}},
}

var builtinExamples = map[string]string{
	"help":       "  mrt help submit\n  mrt help spec\n  mrt help spec input.format",
	"completion": "  source <(mrt completion bash)",
	"bash":       "  source <(mrt completion bash)",
	"zsh":        "  source <(mrt completion zsh)",
	"fish":       "  mrt completion fish | source",
	"powershell": "  mrt completion powershell | Out-String | Invoke-Expression",
}

// addHelpAndCompletion adds cobra's own commands early, and gives every command its group, its long help and its example.
func addHelpAndCompletion(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, group := range commandGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
	}
	describe(root)
	root.Long += "\n\n" + exitStatusHelp
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", helptext.Width)))
	for _, c := range root.Commands() {
		switch c.Name() {
		case "completion":
			// Cobra checks the arguments only of a command that can run, so without this an unknown shell would be accepted.
			c.RunE = func(c *cobra.Command, _ []string) error { return c.Help() }
		case "help":
			addSpecTopic(c)
		}
	}
}

func describe(c *cobra.Command) {
	if text := longHelp[c.Name()]; text != "" {
		paragraphs := strings.Split(text, "\n\n")
		for i := range paragraphs {
			paragraphs[i] = helptext.Wrap(paragraphs[i], "")
		}
		c.Long = strings.Join(paragraphs, "\n\n")
	}
	if example := builtinExamples[c.Name()]; example != "" {
		c.Example = example
	}
	for _, group := range commandGroups {
		if slices.Contains(group.commands, c.Name()) {
			c.GroupID = group.title
		}
	}
	for _, sub := range c.Commands() {
		describe(sub)
	}
}

const specTopic = "spec"

// addSpecTopic lets help take the topic "spec", and makes it refuse a topic that is neither that nor a command.
func addSpecTopic(help *cobra.Command) {
	helpOnCommand, completeCommand := help.Run, help.ValidArgsFunction
	help.Use, help.Short, help.Run = "help [COMMAND | spec [SETTING]]", "Explain a command, or the settings of a spec", nil
	help.RunE = func(c *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == specTopic {
			return printKeys(args[1:])
		}
		if _, _, err := c.Root().Find(args); err != nil {
			return err
		}
		helpOnCommand(c, args)
		return nil
	}
	help.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && args[0] == specTopic {
			return helptext.KeysOf(mrt.SpecManual, mrt.HadoopManual).Names(), cobra.ShellCompDirectiveNoFileComp
		}
		topics, directive := completeCommand(c, args, typed)
		if len(args) == 0 && strings.HasPrefix(specTopic, typed) {
			topics = append(topics, cobra.CompletionWithDesc(specTopic, "The settings of a spec"))
		}
		return topics, directive
	}
}

func printKeys(wanted []string) error {
	all := helptext.KeysOf(mrt.SpecManual, mrt.HadoopManual)
	if len(wanted) == 0 {
		fmt.Printf("%s\n\n%s", helptext.Wrap(specParagraph, ""), all)
	}
	for _, name := range wanted {
		keys := all.Matching(name)
		if len(keys) == 0 {
			return fmt.Errorf(`a spec has no setting or table %q; its tables are %s, and "mrt help spec" lists their settings`, name, strings.Join(all.Tables(), ", "))
		}
		fmt.Print(keys)
	}
	return nil
}
