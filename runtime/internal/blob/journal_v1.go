package blob

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// Version 1 had three kinds of journal. Each is converted to the current form when it is read.

const (
	folderJournalV1 = "mrt journal 1"
	claimV1         = "mrt claim 1"
)

// foldersV1 reads what follows the heading: the inode and the name of each staged path. A marker that is to be removed has no inode.
func foldersV1(text string) *journal {
	j, fields := &journal{}, strings.Split(text, "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		m := move{Action: remove, Name: fields[i+1]}
		if inode, err := strconv.ParseUint(fields[i], 10, 64); err == nil {
			m.Action, m.Staged, m.Inode = publish, m.Name, inode
		}
		j.Rounds = append(j.Rounds, []move{m})
	}
	return j
}

// sourcesV1 reads the staging directory's inode, and then the name and the source of each part.
func sourcesV1(text string) *journal {
	fields := strings.Split(text, "\x00")
	inode, err := strconv.ParseUint(fields[0], 10, 64)
	if err != nil { // its job died before it had written or detached anything
		return nil
	}
	j := &journal{OneRename: true, Rounds: [][]move{{{Action: publish, Name: Whole, Staged: Whole, Inode: inode}}}}
	for i := 1; i+2 < len(fields); i += 2 {
		name := filepath.Clean(fields[i])
		j.Opening = append(j.Opening, move{Action: detach, Name: name, Staged: name, Source: fields[i+1]})
	}
	return j
}

// uploadsV1 is the journal in a bucket's claim.
type uploadsV1 struct {
	Job     string
	Journal *struct {
		Uploads  []s3.Upload
		Stale    []string
		Replaces bool   // there was an old output
		Success  string // empty for a single file
	}
}

func (old uploadsV1) journal(c *objectClaim) *journal {
	if old.Journal == nil {
		return nil
	}
	var stale []string
	for _, url := range old.Journal.Stale {
		stale = append(stale, c.nameOf(url))
	}
	var staged []move
	for _, u := range old.Journal.Uploads {
		staged = append(staged, move{Action: publish, Name: c.nameOf(u.URL), Upload: &u})
	}
	j := c.journalOf(staged, stale, old.Journal.Replaces)
	if !old.Journal.Replaces { // otherwise the output may have kept other jobs' folders
		j.Job = old.Job
	}
	return j
}
