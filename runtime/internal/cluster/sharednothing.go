package cluster

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// SharedNothing describes a job whose nodes share no disk with the driver. The job's code reaches them through the object
// store, and they send back their logs and the records of their results.
type SharedNothing struct {
	JobDir      string // the job's directory on the driver
	Scratch     string // the URL of the job's folder in runtime.scratch
	OwnIdentity bool   // the nodes have a cloud identity of their own, so the driver sends no credentials
}

// roles returns a pointer to every role in c.
func roles(c *desc.Code) []*desc.Role {
	all := []*desc.Role{&c.Combine, &c.Reduce, &c.Partition, &c.Typed}
	for i := range c.Maps {
		all = append(all, &c.Maps[i])
	}
	for i := range c.Commands {
		all = append(all, &c.Commands[i].Role)
	}
	return all
}

// snapshots returns the names in the job's bin directory that some code needs.
func (a *SharedNothing) snapshots(c desc.Code) (names []string) {
	paths := []string{c.Side.Dir}
	for _, role := range roles(&c) {
		paths = append(paths, role.Binary.Path)
	}
	for _, path := range paths {
		if inside, ok := strings.CutPrefix(path, filepath.Join(a.JobDir, "bin")+"/"); ok {
			name, _, _ := strings.Cut(inside, "/")
			names = append(names, name)
		}
	}
	return names
}

func (a *SharedNothing) urlOf(snapshot string) string {
	return blob.Join(a.Scratch, "code/"+snapshot+".tar")
}

// A oncePerName runs a function once for each name. After a failure, it runs the function for that name again the next
// time.
type oncePerName struct {
	mu   sync.Mutex
	done map[string]bool
}

func (o *oncePerName) do(names []string, work func(name string) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.done == nil {
		o.done = map[string]bool{}
	}
	for _, name := range names {
		if !o.done[name] {
			if err := work(name); err != nil {
				return err
			}
			o.done[name] = true
		}
	}
	return nil
}

// upload uploads a snapshot, which is a file or a directory, as a tar archive.
func (a *SharedNothing) upload(ctx context.Context, name string) error {
	var files disk.FS
	bin, packed := filepath.Join(a.JobDir, "bin"), filepath.Join(a.JobDir, "bin", name+".tar")
	out, err := files.OpenFile(packed, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { out.Release(); _ = files.RemoveAll(packed) }()
	w := tar.NewWriter(out)
	if err := files.WalkDir(filepath.Join(bin, name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return addToTar(w, bin, path, entry)
	}); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	info, err := out.Stat()
	if err != nil {
		return err
	}
	return blob.At(ctx, files, a.Scratch).Put(a.urlOf(name), out, info.Size())
}

func addToTar(w *tar.Writer, bin, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	target, _ := os.Readlink(path) // empty unless the file is a link
	if filepath.IsAbs(target) {
		// An absolute link leads to another snapshot, and must still do so on the node.
		target, _ = filepath.Rel(filepath.Dir(path), target)
	}
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = path[len(bin)+1:]
	if err := w.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := disk.FS{}.Open(path)
	if err != nil {
		return err
	}
	defer file.Release()
	_, err = io.Copy(w, file)
	return err
}

// download unpacks a snapshot into a node's own bin directory.
func (a *SharedNothing) download(ctx context.Context, name, bin string) error {
	o, err := blob.At(ctx, disk.FS{}, a.Scratch).Lookup(a.urlOf(name))
	if err != nil {
		return err
	}
	file, err := blob.OpenStream(ctx, disk.FS{}, o.Path, o.Size)
	if err != nil {
		return err
	}
	defer file.Release()
	if err := (disk.FS{}).RemoveAll(filepath.Join(bin, name)); err != nil {
		return err
	}
	return code.Untar(ctx, io.NewSectionReader(file, 0, o.Size), bin)
}

// relocate rewrites the driver's paths in a phase to those under home, the node's own directory.
func (a *SharedNothing) relocate(p *desc.Phase, home string) {
	p.Code.Side.Dir, p.WorkingDir = a.relocatedPath(p.Code.Side.Dir, home), home
	for _, role := range roles(&p.Code) {
		role.Binary.Path = a.relocatedPath(role.Binary.Path, home)
	}
	for i := range p.Inputs {
		p.Inputs[i].Options.DecoderDir = home
	}
}

func (a *SharedNothing) relocatedPath(path, home string) string {
	if inside, ok := strings.CutPrefix(path, a.JobDir+"/"); ok {
		return filepath.Join(home, inside)
	}
	return path
}

// missingProgram returns a failure if a command's program does not exist on this node, or else nil. The driver had no
// way to check that.
func missingProgram(c desc.Code) *desc.Failure {
	for _, role := range roles(&c) {
		if role.Command == nil {
			continue
		}
		program := role.Command.Args[0]
		_, notOnPath := exec.LookPath(program)
		if _, noScript := os.Stat(filepath.Join(role.Binary.Path, program)); notOnPath != nil && noScript != nil {
			return &desc.Failure{Cause: desc.BadInput, Message: fmt.Sprintf("%q is no script beside the spec, and no program in the pods: set kubernetes.image to an image that has it", program)}
		}
	}
	return nil
}
