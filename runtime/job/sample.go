package job

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/spec"
)

// Sample runs the real job on this machine, on only the first records of each input. It does not write the spec's
// output, and it neither uses nor changes stored results. Once the job has ended, whether or not it succeeded, Sample
// calls look with the job and its manifest, and returns look's error. The manifest's Output is a temporary directory
// that lasts until look returns. If look is not called, the job was refused. Of the options, only Notice, Stdin and
// ProfileDir matter.
func Sample(ctx context.Context, s *spec.Spec, records int64, o Options, look func(*Handle, *Manifest) error) (err error) {
	if records < 1 {
		return errors.New("a sample needs at least one record")
	}
	temp, err := os.MkdirTemp("", "mrt-sample-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	trial := *s
	trial.Output.Path = filepath.Join(temp, "out")
	trial.Runtime.Cache, trial.Runtime.Attempts = false, 1
	d, err := driver.Submit(ctx, &trial, driver.Options{Notice: o.Notice, Stdin: o.Stdin, ProfileDir: o.ProfileDir, Trial: records, TrialDir: filepath.Join(temp, "work")})
	if err != nil {
		return err
	}
	return look(&Handle{&trial, d.Job()}, d.Wait())
}
