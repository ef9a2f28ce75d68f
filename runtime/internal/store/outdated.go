package store

import (
	"errors"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// DropOutdated deletes the results of the earlier jobs that read the same paths as the latest job, but found other
// files or bytes there. It keeps the results that other code made from splits which have not changed.
func DropOutdated(latest *Job, earlier []*Job) (err error) {
	var content map[desc.Key]map[desc.Key]bool // the code keys that have a result, by the Content of its Fingerprint
	for _, j := range earlier {
		if j.Spec != latest.Spec || j.Paths != latest.Paths || j.Listing == latest.Listing {
			continue
		}
		if content == nil {
			content = latest.contents()
		}
		for _, s := range j.Results() {
			if r, loadErr := s.Load(); loadErr == nil && r.Fingerprint != nil && content[r.Fingerprint.Content] != nil && !content[r.Fingerprint.Content][s.Code] {
				content[r.Fingerprint.Content][s.Code] = true
				continue
			}
			err = errors.Join(err, j.FS.RemoveAll(s.Dir))
		}
	}
	return err
}

func (j *Job) contents() map[desc.Key]map[desc.Key]bool {
	content := map[desc.Key]map[desc.Key]bool{}
	for _, s := range j.Results() {
		if r, err := s.Load(); err == nil && r.Fingerprint != nil {
			content[r.Fingerprint.Content] = map[desc.Key]bool{s.Code: true}
		}
	}
	return content
}
