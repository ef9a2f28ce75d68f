package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// reference maps each heading of docs/commands.md to the first column of its table.
func reference(t *testing.T) map[string]string {
	t.Helper()
	columns := map[string]string{}
	for _, section := range strings.Split(readText(t, "../../docs/commands.md"), "\n## ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		columns[strings.Trim(heading, "`")] = strings.Join(captures(`(?m)^\| ([^|]+)`, body), "\n")
	}
	return columns
}

func reportAbsent(t *testing.T, names, from []string, complaint string) {
	t.Helper()
	for _, name := range names {
		if !slices.Contains(from, name) {
			t.Errorf("docs/commands.md %s %s", complaint, name)
		}
	}
}

func compareWithReference(t *testing.T, documented, actual []string) {
	t.Helper()
	reportAbsent(t, actual, documented, "lacks")
	reportAbsent(t, documented, actual, "has, but mrt lacks,")
}

// visibleFlags reads a command's flags from its help, where they stand left of the descriptions.
func visibleFlags(c *cobra.Command) []string {
	help := c.LocalFlags().FlagUsages()
	if c.DisableFlagParsing {
		help = c.Long
	}
	usages := append(captures(`(?m)^ +(-\S+(?: \S+)*)`, help), captures(`; also (-\w+)`, help)...)
	return captures(`(?:^| )(--?\w[\w-]*)`, strings.Join(usages, " "))
}

func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	var documented, actual []string
	for heading, column := range reference(t) {
		if strings.HasPrefix(heading, "mrt") {
			documented = append(documented, heading)
			for _, flag := range captures("`(-[\\w-]+)", column) {
				documented = append(documented, heading+" "+flag)
			}
		}
	}
	root := rootCommand()
	root.InitDefaultVersionFlag()
	for _, c := range append(root.Commands(), root) {
		if c.Hidden {
			continue
		}
		flags := visibleFlags(c)
		if c != root {
			for _, sub := range c.Commands() { // they share their parent's section
				flags = append(flags, visibleFlags(sub)...)
			}
		}
		actual = append(actual, c.CommandPath())
		for _, flag := range flags {
			actual = append(actual, c.CommandPath()+" "+flag)
		}
	}
	compareWithReference(t, documented, actual)
}

func TestReferenceHasEveryExitStatus(t *testing.T) {
	actual := append(captures(`exitStatus = (\d+)`, readText(t, "main.go")), "0")
	compareWithReference(t, captures(`(?m)^(\d+)`, reference(t)["Exit status"]), actual)
}

func TestReferenceHasEveryVariableOfMrt(t *testing.T) {
	var actual []string
	for _, dir := range []string{".", "../../internal", "../../runtime", "../../plugin-sdk"} {
		err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.Contains(path, "test") {
				actual = append(actual, captures(`"(MRT_\w+)`, readText(t, filepath.Join(dir, path)))...)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	compareWithReference(t, captures("`(MRT_\\w+)", reference(t)["Environment"]), actual)
}
