package code

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A script is an argument of a command that names one of the user's files.
type script struct {
	argument int
	path     string
}

// scriptsOf finds the files that a command names, among the side files or beside the spec.
func scriptsOf(r spec.Role, side []spec.SideFile) (scripts []script) {
	for i, arg := range r.Command {
		first, _, nested := strings.Cut(filepath.Clean(arg), "/")
		path := fromDir(r.Dir, arg)
		if at := slices.IndexFunc(side, func(f spec.SideFile) bool { return f.Name == first }); at >= 0 {
			path = side[at].Path
			if nested || side[at].Unpack {
				continue // it is inside a side directory or archive, and runs there
			}
		} else if i == 0 && isInstalled(arg, path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isDevice(path) {
			scripts = append(scripts, script{i, path})
		}
	}
	return scripts
}

func fromDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// isInstalled reports whether a program must run where it is, and not from a snapshot. An interpreter finds its
// libraries by its own path, whether that is on PATH or is a link in a virtual environment.
func isInstalled(arg, path string) bool {
	if filepath.IsAbs(arg) && slices.Contains(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(path)) {
		return true
	}
	info, err := os.Lstat(path)
	if err != nil {
		return true
	}
	if target, err := os.Stat(path); err == nil && target.Mode().IsRegular() && child.HasInterpreterLine(path) {
		return false
	}
	return !info.Mode().IsRegular() || info.Mode()&0o111 == 0
}

var (
	interpreter = regexp.MustCompile(`^((ba|da|z|k|a)?sh|(python|pypy|perl|ruby|lua|php|tclsh)[\d.]*|node|nodejs|Rscript|julia)$`)
	inlineCode  = regexp.MustCompile(`^-[a-zA-Z]*[cem]$|^-[rE]$|^--eval$`)
	// These programs take their script after an option.
	scriptOptions = map[string]string{"awk": "-f", "gawk": "-f", "mawk": "-f", "nawk": "-f", "sed": "-f", "jq": "-f", "java": "-jar"}
)

// isRun reports whether a script is what the command runs, and not an argument that its code receives.
func (s script) isRun(args []string, all []script) bool {
	for i := s.argument - 1; i >= 0; i-- {
		name := filepath.Base(args[i])
		if option, ok := scriptOptions[name]; ok {
			return args[s.argument-1] == option
		}
		if interpreter.MatchString(name) {
			between := args[i+1 : s.argument]
			earlier := func(other script) bool { return other.argument > i && other.argument < s.argument }
			onlyOptions := len(between) == 0 || strings.HasPrefix(between[0], "-") && !slices.ContainsFunc(between, inlineCode.MatchString)
			return onlyOptions && !slices.ContainsFunc(all, earlier)
		}
	}
	return s.argument == 0
}

// placeFiles decides where each file that a command names goes in the command's directory, and returns the arguments to
// match. The script that the command runs goes beside the side files, so that it can import them. Any other argument
// stays as typed: a relative path then leads to a snapshot, and an absolute path to the original file.
func placeFiles(u Use, scripts []script) (args []string, files []spec.SideFile, err error) {
	args = slices.Clone(u.Command)
	for i, s := range scripts {
		typed, swapped := args[s.argument], i == 0 && u.swappedScript != ""
		file := spec.SideFile{Name: filepath.Clean(typed), Path: s.path}
		if swapped {
			file.Path = u.swappedScript
		}
		if s.isRun(u.Command, scripts) || swapped && filepath.IsAbs(typed) {
			file.Name = filepath.Base(typed)
			if typed != file.Name {
				args[s.argument] = "./" + file.Name
			}
		} else if filepath.IsAbs(typed) {
			continue
		}
		if slices.ContainsFunc(files, func(f spec.SideFile) bool { return f.Name == file.Name && f.Path != file.Path }) {
			return nil, nil, fmt.Errorf("two of its files are named %q: rename one", file.Name)
		}
		files = append(files, file)
	}
	return args, files, nil
}

// loadCommand snapshots the files that a command names into one directory with the side files.
func (l *Loader) loadCommand(ctx context.Context, u Use, side desc.Bundle) (desc.Role, error) {
	args, files, err := placeFiles(u, scriptsOf(u.Role, u.sideFiles))
	if err != nil {
		return desc.Role{}, err
	}
	bundle, err := l.bundle(ctx, files)
	if err == nil && side.Dir != "" {
		err = l.Job.FS.LinkEntries(side.Dir, bundle.Dir)
	}
	if err != nil {
		return desc.Role{}, err
	}
	info, err := os.Stat(filepath.Join(bundle.Dir, args[0]))
	isScript := err == nil && !info.IsDir() && filepath.IsLocal(args[0])
	if !isScript && l.Spec.Runtime.Executor != spec.OnKubernetes {
		// On Kubernetes the program comes from the image, so it cannot be looked up here.
		if strings.Contains(args[0], "/") {
			args[0] = fromDir(u.Dir, args[0])
		}
		program, err := exec.LookPath(args[0])
		if errors.Is(err, os.ErrPermission) {
			return desc.Role{}, fmt.Errorf("%q cannot be run: give it a #! line, or name its interpreter before it", u.Command[0])
		} else if err != nil {
			return desc.Role{}, fmt.Errorf("%q is no program on PATH or beside the spec; no shell is involved, so each argument is a string of its own", u.Command[0])
		}
		// The program runs where it is installed, but its hash is still part of the code key. If it can be run but not
		// read, only its name counts.
		sum, _ := l.hashFile(program)
		bundle.Key = desc.NewHasher().Keys(bundle.Key).Add(sum).Key()
	}
	role := desc.Role{
		Binary:  desc.Binary{Path: bundle.Dir, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(args, "\x00"))))},
		Scripts: bundle.Key, Command: desc.CommandOf(u.Role, args), Depth: bundle.Depth,
	}
	var scripts []string
	for _, f := range files {
		scripts = append(scripts, filepath.Join(bundle.Dir, f.Name))
	}
	scripts = append(scripts, sourcesIn(side.Dir)...)
	role.Numbered = desc.TaskNumbering.MatchString(strings.Join(args, " ")) || slices.ContainsFunc(scripts, mentionsNumbering)
	if len(files) == 0 {
		return role, nil
	}
	role.Binary.SHA256, err = l.hashFile(filepath.Join(bundle.Dir, files[0].Name)) // the manifest shows the first script's hash
	return role, err
}

// isDevice reports whether a path is one whose content changes as it is read. /dev/shm holds ordinary files.
func isDevice(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
}

var (
	sourceName         = regexp.MustCompile(`(?i)\.(py|sh|bash|awk|pl|pm|rb|[cm]?js|ts|r|lua|php|jl|tcl|jq|sed)$`)
	installedLibraries = regexp.MustCompile(`^(site-packages|node_modules|python\d[\d.]*)$`)
)

// sourcesIn lists the user's own scripts and modules among the side files.
func sourcesIn(dir string) (sources []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // there may be no side files
			return err
		case entry.IsDir() && installedLibraries.MatchString(entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && sourceName.MatchString(path):
			sources = append(sources, path)
		}
		return nil
	})
	return sources
}

func mentionsNumbering(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = f.Close() }()
	const scriptSize = 16 << 20
	text, err := io.ReadAll(io.LimitReader(f, scriptSize))
	return err != nil || len(text) == scriptSize || desc.TaskNumbering.Match(text)
}

// isPlugin reports whether a path is a package directory or a program built with go-plugin, and not a script.
func isPlugin(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return true // loading it as a plugin gives the clearer error
	}
	return child.HasPluginLibrary(path)
}

// Sources returns the files and directories that a use's code is made from.
func (u Use) Sources() (paths []string) {
	for _, script := range scriptsOf(u.Role, u.sideFiles) {
		paths = append(paths, script.path)
	}
	for i := 0; i < len(u.sideFiles) && u.isStepCommand(); i++ {
		paths = append(paths, sourcesIn(u.sideFiles[i].Path)...)
	}
	if u.Plugin != "" {
		paths = append(paths, u.Plugin)
		entries, _ := os.ReadDir(u.Plugin) // a binary has no entries
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), ".go") || strings.HasPrefix(e.Name(), "go.") {
				paths = append(paths, filepath.Join(u.Plugin, e.Name()))
			}
		}
	}
	return paths
}
