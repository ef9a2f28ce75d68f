package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)(?: title=\"([^\"]+)\")?\n(.*?)^```$")
	shellPrompt = regexp.MustCompile(`(?m)^\$ `)
)

// followGuide does what a Markdown file tells its reader to do, or only the sections whose headings follow the file's name.
// A block with title="PATH" is written to that file. In a console block, each line after "$ " goes to a shell of its own,
// and must print the lines below it in order, with "..." for any text. It must succeed, unless it ends in "# fails".
// A command that changes directory does so for the rest of the script.
func followGuide(ts *testscript.TestScript, args []string) {
	ran := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(sectionsOf(ts, args[0], args[1:]), -1) {
		switch language, file, text := block[1], block[2], block[3]; {
		case file != "":
			ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(file)), 0o777))
			ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o666))
		case language == "console":
			for _, command := range shellPrompt.Split(strings.ReplaceAll(text, "\\\n", ""), -1)[1:] {
				line, shown, _ := strings.Cut(command, "\n")
				runGuideCommand(ts, line, shown)
				ran++
			}
		}
	}
	if ran == 0 {
		ts.Fatalf("%s has no commands", args[0])
	}
}

// sectionsOf returns the sections of a page that have those headings, or the whole page if there are none.
func sectionsOf(ts *testscript.TestScript, path string, headings []string) (text string) {
	page := ts.ReadFile(path)
	if len(headings) == 0 {
		return page
	}
	for _, heading := range headings {
		_, rest, found := strings.Cut(page, "\n## "+heading+"\n")
		if !found {
			ts.Fatalf("%s has no section %q", path, heading)
		}
		section, _, _ := strings.Cut(rest, "\n## ")
		text += section
	}
	return text
}

func runGuideCommand(ts *testscript.TestScript, line, shown string) {
	ts.Logf("$ %s", line)
	dirFile := filepath.Join(ts.Getenv("WORK"), ".guide-dir")
	err := ts.Exec("sh", "-c", "exec 2>&1; trap 'pwd > \"$0\"' EXIT; "+line, dirFile)
	if (err != nil) != strings.HasSuffix(line, "# fails") {
		ts.Fatalf("%s: unexpected result: %v", line, err)
	}
	ts.Check(ts.Chdir(strings.TrimSpace(ts.ReadFile(dirFile))))
	rest := ts.ReadFile("stdout")
	for want := range strings.Lines(shown) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), `\.\.\.`, ".*?")
		at := regexp.MustCompile(`(?m)^[ \t]*` + pattern + `$`).FindStringIndex(rest)
		if at == nil {
			ts.Fatalf("%s did not print %q", line, want)
		}
		rest = rest[at[1]:]
	}
}
