package kubernetes

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// A workerFiles is the files that a pod needs in order to run mrt whatever its image, and the command line that runs it.
type workerFiles struct {
	paths   map[string]string // their paths on this machine, by their names in the pod
	command []string
}

// workerFilesOf returns the files for the executable worker. If that was built with cgo, as "go install" does by default, they
// include its dynamic loader and its libraries.
func workerFilesOf(worker, arch string) (workerFiles, error) {
	k := workerFiles{map[string]string{"mrt": worker}, []string{home + "/mrt"}}
	unfit := fmt.Errorf("the pods need an mrt of this version for linux/%s, and this one is not; take it from that platform's release archive, "+
		"or run CGO_ENABLED=0 GOOS=linux GOARCH=%[1]s go build ./cmd/mrt in a clone, and name it in kubernetes.worker", arch)
	file, err := elf.Open(worker)
	if err != nil {
		return k, unfit
	}
	defer func() { _ = file.Close() }() // only read
	if file.Machine != machines[arch] {
		return k, unfit
	}
	interpreter := file.Section(".interp")
	if interpreter == nil {
		return k, nil
	}
	path, _ := interpreter.Data() // on an error, running the loader fails below
	loader := strings.TrimRight(string(path), "\x00")
	listed, err := exec.Command(loader, "--list", worker).Output()
	if err != nil {
		return k, unfit
	}
	for _, library := range regexp.MustCompile(`(\S+) => (/\S+)`).FindAllStringSubmatch(string(listed), -1) {
		k.paths[filepath.Base(library[1])] = library[2]
	}
	k.paths["loader"], k.command = loader, []string{home + "/loader", "--library-path", home, home + "/mrt"}
	return k, nil
}

// install copies into a pod the files that it lacks. It checks the size of each copy, since a broken stream looks like
// the end of the file.
func (k workerFiles) install(ctx context.Context, c kubectl, pod string) error {
	const (
		receive       = `cat >"$1.part" && [ $(wc -c <"$1.part") = "$2" ] && chmod 555 "$1.part" && mv "$1.part" "$1"`
		transferLimit = 10 * time.Minute
	)
	listed, err := c.ask(ctx, nil, inPod(pod, "/bin/sh", "-c", `cd "$1" && echo *`, "sh", home)...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	for name, path := range k.paths {
		if slices.Contains(strings.Fields(string(listed)), name) {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil {
			_, err = c.run(ctx, file, inPod(pod, "/bin/sh", "-c", receive, "sh", home+"/"+name, fmt.Sprint(info.Size()))...)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
