package blob

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A journal on a disk is this heading, a zero byte and a stream of gobs: the journal without its moves, and then each move.
// Encoding the moves one by one avoids a copy of them all in memory. JSON would not do, since a path need not be UTF-8.
const journalHeading = "mrt journal 2"

type storedMove struct {
	Round int // from 1, or 0 for the opening
	Move  move
}

func (j *journal) encode(to io.Writer) error {
	buffered := bufio.NewWriter(to)
	_, _ = buffered.WriteString(journalHeading + "\x00") // Flush returns the error
	encoder := gob.NewEncoder(buffered)
	err := encoder.Encode(journal{Job: j.Job, OneRename: j.OneRename, Rounds: make([][]move, len(j.Rounds))})
	for round, moves := range j.withOpening() {
		for i := 0; i < len(moves) && err == nil; i++ {
			err = encoder.Encode(storedMove{round, moves[i]})
		}
	}
	return errors.Join(err, buffered.Flush())
}

// decodeJournal returns nil if what follows the heading is damaged.
func decodeJournal(gobs []byte) (j *journal) {
	decoder := gob.NewDecoder(bytes.NewReader(gobs))
	if decoder.Decode(&j) != nil {
		return nil
	}
	rounds := j.withOpening()
	for {
		var stored storedMove
		if err := decoder.Decode(&stored); errors.Is(err, io.EOF) {
			j.Opening, j.Rounds = rounds[0], rounds[1:]
			return j
		} else if err != nil || stored.Round < 0 || stored.Round >= len(rounds) {
			return nil
		}
		rounds[stored.Round] = append(rounds[stored.Round], stored.Move)
	}
}

func (c *localClaim) storeJournal(_ context.Context, j *journal) error {
	draft, err := c.files.Create(c.draft())
	if err != nil {
		return err
	}
	if err := errors.Join(j.encode(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := c.files.Rename(c.draft(), c.journal()); err != nil || j.OneRename {
		return err
	}
	return c.syncDirectory(c.parent())
}

func (c *localClaim) loadJournal() (j *journal, _ error) {
	file := c.journal()
	if !exists(file) {
		if file = c.sourceListV1(); !exists(file) {
			return nil, nil
		}
	}
	text, err := c.files.ReadFile(file)
	switch heading, rest, _ := bytes.Cut(text, []byte{0}); {
	case file == c.sourceListV1() && errors.Is(err, fs.ErrPermission): // it belongs to another user, whose parts will be made again
		return nil, nil
	case err != nil:
		return nil, err
	case file == c.sourceListV1():
		if j = sourcesV1(string(text)); j == nil {
			return nil, nil
		}
	case string(heading) == folderJournalV1:
		j = foldersV1(string(rest))
	case string(heading) == journalHeading:
		j = decodeJournal(rest)
	}
	leavesOutput := func(m move) bool { return !filepath.IsLocal(m.Name) || m.Staged != "" && !filepath.IsLocal(m.Staged) }
	if j == nil || slices.ContainsFunc(j.withOpening(), func(moves []move) bool { return slices.ContainsFunc(moves, leavesOutput) }) {
		return nil, fmt.Errorf("%s is from a later mrt, or damaged; use that mrt, or delete it and write the whole output again", file)
	}
	// Another user's journal must not make or remove links in this user's name.
	if info, err := os.Lstat(file); err != nil || int(statOf(info).Uid) != os.Geteuid() {
		for i := range j.Opening {
			j.Opening[i].Source = ""
		}
	}
	return j, nil
}

// IsHalfReplaced reports whether a commit has begun to replace some folders in a directory on a disk, and has not ended.
func IsHalfReplaced(files disk.FS, dir string) bool {
	c := &localClaim{files: files, dir: dir}
	if !exists(c.journal()) {
		return false
	}
	j, err := c.loadJournal()
	return err != nil && exists(c.journal()) || j != nil && !j.OneRename
}
