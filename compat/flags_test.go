//go:build !race

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

var (
	commandList   = regexp.MustCompile(`(?s)\nUsage:\n.*?\nFlags:\n`)
	commandLine   = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z][a-z]`) // under one heading or several
	flagLine      = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  .*?(\(default .*\))?$`)
	streamingFlag = regexp.MustCompile(`(?m)(?:^  |, |also )(--?[a-zA-Z][\w-]*)`)
)

func TestCommandsAndFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		old, now := promises{}, promises{}
		addFlags(t, old, r)
		addFlags(t, now, current)
		for _, broken := range old.brokenBy(now) {
			t.Error(broken)
		}
	})
}

// addFlags reads the help of a command, and of those below it.
func addFlags(t *testing.T, flags promises, v version, command ...string) {
	name := strings.Join(slices.Concat([]string{"mrt"}, command), " ")
	help := string(v.run(t, v.source, slices.Concat(command, []string{"--help"})...))
	flags[name] = ""
	_, listed, _ := strings.Cut(help, "\nFlags:\n")
	for _, m := range flagLine.FindAllStringSubmatch(listed, -1) {
		short, long, argument, byDefault := m[1], m[2], m[3], m[4]
		flags[name+" "+long] = fmt.Sprintf("takes a value: %t %s", argument != "", byDefault)
		if short != "" {
			flags[name+" "+short] = long
		}
	}
	for _, m := range commandLine.FindAllStringSubmatch(commandList.FindString(help), -1) {
		addFlags(t, flags, v, slices.Concat(command, m[1:])...)
	}
}

// streamingLines follow "mrt streaming --print-spec -input in -output out". They have the older names of flags too.
var streamingLines = []string{
	"",
	"-mapper cat -combiner uniq -reducer wc -numReduceTasks 3 -lazyOutput -verbose --overwrite",
	"--input a.txt,b.txt --mapper=cat -reducer NONE -cmdenv DAY=mon --set runtime.attempts=2",
	"-mapper cat -files a.txt#first,b.txt -archives a.zip#unpacked",
	"-mapper cat -file a.txt -cacheFile b.txt#second -cacheArchive a.zip#unpacked",
	"-mapper cat -inputformat KeyValueTextInputFormat -outputformat TextOutputFormat -partitioner HashPartitioner",
	"-mapper cat -conf site.xml",
	"-io text -fs local -jt local -jobconf mapred.reduce.tasks=2 -Dmapreduce.job.name=nightly",
	"-mapper cat -reducer cat -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner" +
		" -D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1" +
		" -D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator" +
		" -D mapreduce.partition.keycomparator.options=-k2,2nr",
}

const siteFile = "<configuration><property><name>mapreduce.job.reduces</name><value>4</value></property></configuration>"

// The streaming command parses its own flags, so each is tried, and must still give the same settings.
func TestStreamingFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r version) {
		dir := t.TempDir()
		for _, name := range []string{"in", "a.txt", "b.txt", "a.zip", "site.xml"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(siteFile), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		help := string(r.run(t, dir, "streaming", "--help"))
		tried := []string{"-h", "--help"}
		for _, line := range streamingLines {
			args := strings.Fields("streaming --print-spec -input in -output out " + line)
			if slices.Contains(args, "-conf") && !strings.Contains(help, "-conf") {
				continue
			}
			tried = append(tried, args...)
			for _, broken := range printedSpec(t, r, dir, args).brokenBy(printedSpec(t, current, dir, args)) {
				t.Errorf("%s: %s", args, broken)
			}
		}
		for _, m := range streamingFlag.FindAllStringSubmatch(help, -1) {
			if flag := m[1]; !slices.Contains(tried, flag) {
				t.Errorf("%s is not tried: add it to streamingLines", flag)
			}
		}
	})
}

func printedSpec(t *testing.T, v version, dir string, args []string) promises {
	var document map[string]any
	if err := toml.Unmarshal(v.run(t, dir, args...), &document); err != nil {
		t.Fatal(err)
	}
	settings := promises{}
	eachLeaf("spec", document, func(path string, leaf any) { settings[path] += fmt.Sprintf("%v;", leaf) })
	return settings
}
