package streaming

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	taskVariable  = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)
	shellVariable = regexp.MustCompile(`\$[A-Za-z_]\w*`)
)

// export passes a setting on as a variable, under its present and its old name.
func (t *translation) export(key, value string) {
	for _, name := range allNames(key) {
		t.Env[variableName(name)] = value
	}
}

// variables sets each command's environment. As in Hadoop, -cmdenv outranks a setting, and both outrank a role's own.
func (t *translation) variables(pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(t.settings)) {
		switch key {
		case "mapreduce.job.maps": // each task is told the real number of maps instead
		case "mapreduce.job.reduces":
			t.export(key, fmt.Sprint(*t.Reduce.Tasks))
		default:
			t.export(key, t.settings[key].value)
		}
	}
	t.exportMentioned()
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			t.fail("-cmdenv", fmt.Errorf("got %q; use NAME=VALUE", pair))
		}
		value, _, cut := strings.Cut(value, " ")
		if cut {
			t.note("-cmdenv %s ends at its first space, as in Hadoop; --set env.%[1]s=VALUE keeps spaces", name)
		}
		t.Env[name] = value
	}
	// A combiner runs in the map's task.
	t.taskVariables("mapreduce.map.env", &t.Map, &t.Combine)
	t.taskVariables("mapreduce.reduce.env", &t.Reduce)
}

// taskVariables reads a key of the form A=1,B=$A:2, and the keys below it, which each give one variable.
func (t *translation) taskVariables(key string, roles ...*role) {
	env := map[string]string{}
	listKey := key
	if t.settings[key] == nil {
		listKey = "mapred.child.env"
	}
	if list := t.setting(listKey); list != nil && *list != "" {
		for item := range strings.SplitSeq(*list, ",") {
			m := taskVariable.FindStringSubmatch(item)
			if m == nil {
				t.note("%s: ignoring %q, as Hadoop does; an item is NAME=VALUE, and %s.NAME takes a value with commas", t.label(listKey), item, key)
			} else if earlier, repeated := env[m[1]]; repeated {
				env[m[1]] = earlier + ":" + m[2]
			} else {
				env[m[1]] = m[2]
			}
		}
	}
	for own := range t.settings {
		if name, found := strings.CutPrefix(own, key+"."); found {
			env[name] = *t.setting(own)
		}
	}
	for name, value := range env {
		env[name] = shellVariable.ReplaceAllStringFunc(value, func(reference string) string { return os.Getenv(reference[1:]) })
		if _, outranked := t.Env[name]; outranked {
			delete(env, name)
		}
	}
	for _, r := range roles {
		if r.Command != nil && len(env) > 0 {
			r.Env = env
		}
	}
}

// exportMentioned sets the variables that hold the job's paths and user, but only those that its code mentions. Variables are part
// of a task's cache key, so always setting them would prevent any reuse by a job with another output.
func (t *translation) exportMentioned() {
	uris := func(paths ...string) string {
		var list []string
		for _, path := range paths {
			if isURL(path) {
				list = append(list, path)
				continue
			}
			absolute, err := filepath.Abs(path)
			t.fail(path, err)
			list = append(list, "file:"+absolute)
		}
		return strings.Join(list, ",")
	}
	// A side file's local path starts from the task's directory.
	cached := func(table map[string]string) (sources, local string) {
		var sourceList, localList []string
		for _, name := range slices.Sorted(maps.Keys(table)) {
			sourceList, localList = append(sourceList, uris(table[name])+"#"+name), append(localList, "./"+name)
		}
		return strings.Join(sourceList, ","), strings.Join(localList, ",")
	}
	files, localFiles := cached(t.Files)
	archives, localArchives := cached(t.Archives)
	code := variableName(t.code())
	for key, value := range map[string]string{
		"mapreduce.output.fileoutputformat.outputdir": uris(t.Output.Path),
		"mapreduce.input.fileinputformat.inputdir":    uris(t.Input.Paths...),
		"mapreduce.job.cache.files":                   files,
		"mapreduce.job.cache.local.files":             localFiles,
		"mapreduce.job.cache.archives":                archives,
		"mapreduce.job.cache.local.archives":          localArchives,
		"mapreduce.job.working.dir":                   uris("."),
		"mapreduce.job.user.name":                     userName(),
	} {
		if value != "" && slices.ContainsFunc(allNames(key), func(name string) bool { return strings.Contains(code, variableName(name)) }) {
			t.export(key, value)
		}
	}
}

// code returns the commands, and the text of the small files that they name or are sent.
func (t *translation) code() string {
	const largestScript = 1 << 20
	var code strings.Builder
	words := slices.Concat(t.Map.Command, t.Combine.Command, t.Reduce.Command)
	code.WriteString(strings.Join(words, " "))
	for _, path := range slices.AppendSeq(words, maps.Values(t.Files)) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > largestScript {
			continue
		}
		// The job reports a file that cannot be read.
		if f, err := os.Open(path); err == nil {
			_, _ = io.CopyN(&code, f, largestScript)
			_ = f.Close()
		}
	}
	return code.String()
}

func userName() string {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return cmp.Or(os.Getenv("HADOOP_USER_NAME"), name)
}
