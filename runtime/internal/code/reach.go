package code

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
)

var (
	// modulePaths are the variables in which interpreters and the loader look for code.
	modulePaths = strings.Fields("PYTHONPATH PERL5LIB PERLLIB RUBYLIB NODE_PATH AWKPATH R_LIBS R_LIBS_USER CLASSPATH JULIA_LOAD_PATH LD_LIBRARY_PATH LD_PRELOAD")
	// sourceSuffixes tell code from the data and logs that a script names.
	sourceSuffixes = strings.Fields(".py .sh .bash .awk .pl .pm .rb .js .mjs .cjs .ts .r .lua .php .jl .tcl .jq .sed .jar .class .so .zip .egg .whl")
	// taskVariables have other values in a task than in the driver.
	taskVariables = []string{"PWD", "OLDPWD", "TMPDIR", "_"}
	// systemDirs hold installed programs. A change to one is noticed, but what it names in turn is not followed.
	systemDirs = []string{"/usr/", "/bin/", "/sbin/", "/lib/", "/lib64/", "/System/"}

	// A path may be quoted, and then have spaces. What follows > is written, not read.
	pathWord   = regexp.MustCompile(`(>\s*)?(?:"(/[^"\n]+)"|'(/[^'\n]+)'|([^\s"'\x60=:;,|&<>(){}\[\]]+))`)
	identifier = regexp.MustCompile(`[\w-]+`)
	comment    = regexp.MustCompile(`(?m)^\s*#[^!].*$`)
	shellLine  = regexp.MustCompile(`^#!.*\b(ba|da|z|k|a)?sh\b`)
	variable   = regexp.MustCompile(`\$\w+|\$\{\w+\}`)
)

// scriptSize is the most that is read of a file. A larger one is known by its size and times.
const scriptSize = 1 << 20

// Reach finds the files that a command uses in place, outside any snapshot: what its
// arguments name, the scripts and programs that those name in turn, and its module paths.
// The scripts are those that run from a snapshot. It returns the fingerprint of each file by its path.
func Reach(args, scripts []string, getenv func(string) string) map[string]desc.Key {
	r := reach{getenv: getenv, found: map[string]desc.Key{}}
	for _, name := range modulePaths {
		for _, path := range filepath.SplitList(getenv(name)) {
			r.addModulePath(path)
		}
	}
	for _, arg := range args {
		r.addPath(arg, nil, true)
		r.follow(arg, "", true, true)
	}
	for _, path := range scripts {
		if text, ok := readScript(path); ok {
			r.follow(text, "", isShell(path, text), false)
		}
	}
	return r.found
}

// fingerprint hashes a script's text, or the sizes and times of any other file or of a package's sources.
func fingerprint(path string) desc.Key {
	h := desc.NewHasher()
	if text, ok := readScript(path); ok {
		return h.Add(text).Key()
	}
	add := func(path string) {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			h.Add(path).Int(info.Size(), info.ModTime().UnixNano())
		}
	}
	add(path)
	_ = filepath.WalkDir(path+"/", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil: // the path is no directory; what cannot be read cannot be imported
		case entry.IsDir() && !mayBePackage(entry.Name()):
			return fs.SkipDir
		case isSource(path):
			add(path)
		}
		return nil
	})
	return h.Key()
}

type reach struct {
	getenv func(string) string
	found  map[string]desc.Key
}

func isSource(path string) bool {
	return slices.Contains(sourceSuffixes, strings.ToLower(filepath.Ext(path)))
}

func mayBePackage(name string) bool { return name[0] != '.' && name != "__pycache__" }

func isShell(path, text string) bool {
	return strings.HasSuffix(path, ".sh") || strings.HasSuffix(path, ".bash") || shellLine.MatchString(text)
}

func inSystemDir(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(path+"/", dir) })
}

// readScript returns a file's text, unless it is large or binary.
func readScript(path string) (text string, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > scriptSize {
		return "", false
	}
	f, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(io.LimitReader(f, scriptSize))
	return string(content), err == nil && bytes.IndexByte(content, 0) < 0
}

// addModulePath adds all that could be imported from one element of a module path.
func (r *reach) addModulePath(path string) {
	if !filepath.IsAbs(path) { // so it is among the side files
		return
	}
	path = strings.TrimSuffix(path, "/*")
	r.addPath(path, nil, true)
	r.addModules(path, nil)
}

// addModules adds the source files and packages in dir that have one of the names, or with nil all of them.
func (r *reach) addModules(dir string, names map[string]bool) {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be imported
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		name, _, _ := strings.Cut(entry.Name(), ".")
		switch {
		case !mayBePackage(entry.Name()) || names != nil && !names[name]:
		case isSource(path):
			r.addPath(path, nil, false)
		case holdsSource(path) || names == nil && entry.IsDir():
			// A folder without code, such as the job's output, may come and go.
			if key := fingerprint(path); key != desc.NewHasher().Key() {
				r.found[path] = key
			}
		}
	}
}

func holdsSource(dir string) bool {
	entries, _ := os.ReadDir(dir) // none, for a file
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isSource(e.Name()) })
}

// follow adds what a text names. Dir is the text's own folder, if it runs in place.
func (r *reach) follow(text, dir string, shell, includeData bool) {
	text = comment.ReplaceAllString(text, "")
	text = variable.ReplaceAllStringFunc(text, func(name string) string {
		if slices.Contains(taskVariables, strings.Trim(name, "${}")) {
			return name
		}
		return os.Expand(name, r.getenv)
	})
	names := map[string]bool{}
	for _, name := range identifier.FindAllString(text, -1) {
		names[name] = true
	}
	if dir != "" {
		r.addModules(dir, names)
	}
	for _, m := range pathWord.FindAllStringSubmatch(text, -1) {
		word := m[2] + m[3] + m[4]
		switch {
		case m[1] != "":
		case strings.HasPrefix(word, "~/"):
			r.addPath(r.getenv("HOME")+word[1:], names, includeData)
		case filepath.IsAbs(word):
			r.addPath(word, names, includeData)
		case shell && !strings.Contains(word, "/"):
			r.addProgram(word)
		}
	}
}

func (r *reach) addProgram(name string) {
	for _, dir := range filepath.SplitList(r.getenv("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			r.addPath(path, nil, false)
			return
		}
	}
}

// addPath adds a file, or those modules of a directory that the text beside its path names.
func (r *reach) addPath(path string, names map[string]bool, includeData bool) {
	path = filepath.Clean(path)
	if _, known := r.found[path]; known || !filepath.IsAbs(path) || path == "/" || IsDevice(path) {
		return
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir() && names != nil && !inSystemDir(path):
		r.addModules(path, names)
	case !info.Mode().IsRegular():
	case isSource(path) || info.Mode()&0o111 != 0:
		r.found[path] = fingerprint(path)
		if text, ok := readScript(path); ok && !inSystemDir(path) {
			resolved, _ := filepath.EvalSymlinks(path) // it was just read
			r.follow(text, filepath.Dir(resolved), isShell(path, text), false)
		}
	case includeData && info.Size() > 0:
		r.found[path] = fingerprint(path)
	}
}

// IsDevice reports whether a path is one whose content changes as it is read.
func IsDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
}

var installedLibraries = regexp.MustCompile(`^(site-packages|node_modules|python\d[\d.]*)$`)

// Sources lists the user's own scripts and modules at or below some paths.
func Sources(paths ...string) (sources []string) {
	for _, root := range paths {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && installedLibraries.MatchString(entry.Name()) {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() && (path == root || isSource(path)) {
				if _, isText := readScript(path); isText {
					sources = append(sources, path)
				}
			}
			return nil
		})
	}
	return sources
}
