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
	"github.com/spf13/pflag"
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

func TestReferenceHasEveryCommand(t *testing.T) {
	var actual []string
	for _, c := range rootCommand().Commands() {
		if !c.Hidden {
			actual = append(actual, c.Name())
		}
	}
	compareWithReference(t, captures("(?m)^\\| `mrt (\\w+)", readText(t, "../../docs/commands.md")), actual)
}

// The manual leaves the flags to the help, so the help must explain each.
func TestHelpExplainsEveryFlag(t *testing.T) {
	for _, c := range rootCommand().Commands() {
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !c.Hidden && !f.Hidden && len(strings.Fields(f.Usage)) < 3 {
				t.Errorf("%s explains --%s only as %q", c.CommandPath(), f.Name, f.Usage)
			}
		})
	}
}

func TestEveryFlagInTheManualExists(t *testing.T) {
	root, quoted := rootCommand(), regexp.MustCompile(`'[^']*'`)
	const ofSlurm = "--no-kill"
	for _, page := range manualPages(t) {
		for _, use := range captures("(?m)(?:`|^\\$ |; )mrt (\\w+[^`|;&#\\n]* -[^`|;&#\\n]*)", readText(t, page)) {
			c, _, err := root.Find(strings.Fields(use)[:1])
			if err != nil {
				t.Errorf("%s has mrt %s: %v", page, use, err)
				continue
			}
			for _, flag := range captures(` (--?[a-zA-Z][\w-]*)`, quoted.ReplaceAllString(use, "")) {
				if !hasFlag(c, flag) {
					t.Errorf("%s has mrt %s, but there is no %s", page, use, flag)
				}
			}
		}
		for _, flag := range captures("[ (]`(--[\\w-]+)", readText(t, page)) {
			if flag != ofSlurm && !slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return hasFlag(c, flag) }) {
				t.Errorf("%s has %s, which no command has", page, flag)
			}
		}
	}
}

// hasFlag also looks in the help, since mrt streaming parses Hadoop's flags by itself.
func hasFlag(c *cobra.Command, flag string) bool {
	name, long := strings.CutPrefix(flag, "--")
	if long && c.Flags().Lookup(name) != nil || len(flag) == 2 && c.Flags().ShorthandLookup(flag[1:]) != nil {
		return true
	}
	return slices.Contains(captures(`(--?[\w-]+)`, c.Long), flag)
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
