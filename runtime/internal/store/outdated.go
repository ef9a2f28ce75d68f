package store

import (
	"errors"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// DropOutdated deletes the results of earlier jobs that were made from the same paths as the latest job's, when those held other
// bytes. It keeps only what other code made of the splits that are still the same.
func DropOutdated(latest *Job, earlier []*Job) (err error) {
	var content map[desc.Key]map[desc.Key]bool // the codes that have a result for each
	for _, j := range earlier {
		if j.Spec != latest.Spec || j.Paths != latest.Paths || j.Listing == latest.Listing {
			continue
		}
		if content == nil {
			content = latest.contents()
		}
		for _, s := range j.Results() {
			if r, loadErr := s.Load(); loadErr == nil && r.Reading != nil && content[r.Reading.Content] != nil && !content[r.Reading.Content][s.Code] {
				content[r.Reading.Content][s.Code] = true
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
		if r, err := s.Load(); err == nil && r.Reading != nil {
			content[r.Reading.Content] = map[desc.Key]bool{s.Code: true}
		}
	}
	return content
}
