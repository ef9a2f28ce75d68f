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

// followGuide does what a Markdown file tells its reader to do. A block with title="PATH" is written
// to that file. In a console block, each line after "$ " goes to a shell of its own, and must print
// the lines below it in order, with "..." for any text. It must succeed, unless it ends in "# fails".
func followGuide(ts *testscript.TestScript, args []string) {
	ran := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(ts.ReadFile(args[0]), -1) {
		switch language, file, text := block[1], block[2], block[3]; {
		case file != "":
			ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(file)), 0o777))
			ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o666))
		case language == "console":
			for _, step := range shellPrompt.Split(text, -1)[1:] {
				line, shown, _ := strings.Cut(step, "\n")
				runGuideStep(ts, line, shown)
				ran++
			}
		}
	}
	if ran == 0 {
		ts.Fatalf("%s has no commands", args[0])
	}
}

func runGuideStep(ts *testscript.TestScript, line, shown string) {
	ts.Logf("$ %s", line)
	if err := ts.Exec("sh", "-c", "exec 2>&1; "+line); (err != nil) != strings.HasSuffix(line, "# fails") {
		ts.Fatalf("%s: unexpected result: %v", line, err)
	}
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
