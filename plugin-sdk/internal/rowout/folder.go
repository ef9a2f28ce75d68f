package rowout

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
)

// chooseFolders finds the columns that output.folder names, and returns the row without those of them that are tagged "folder".
func (e *Encoder) chooseFolders(row *value, names []string) (*value, error) {
	for _, name := range names {
		at := slices.Index(e.Columns, name)
		if at < 0 || e.columns[at].scalar == nil {
			return nil, fmt.Errorf("output.folder has {%s}, which is no field of the row that is text, a number or a time: its fields are %q; a column that is in a flow.Rest needs a field of its own", name, e.Columns)
		}
		e.folders = append(e.folders, e.columns[at])
	}
	kept, inFolder := *row, func(f field) bool { return f.inFolder && slices.Contains(names, f.name()) }
	kept.fields = slices.DeleteFunc(slices.Clone(row.fields), inFolder)
	switch {
	case len(kept.fields) == len(row.fields):
		return row, nil
	case len(kept.fields) == 0 && row.rests == nil:
		return nil, errors.New(`all fields of the row would be in its folders' names, and none in a part: take the option "folder" off one`)
	}
	kept.rests = slices.Clone(row.rests)
	for i := range kept.rests {
		kept.rests[i].before = len(slices.DeleteFunc(slices.Clone(row.fields[:row.rests[i].before]), inFolder))
	}
	return &kept, nil
}

// AppendFolders appends a value for each placeholder of output.folder.
func (e *Encoder) AppendFolders(key []byte, p unsafe.Pointer) []byte {
	for i := range e.folders {
		if at := e.folders[i].find(p); at == nil {
			key = wire.AppendNullFolderValue(key)
		} else {
			e.cell = e.folders[i].text(e.cell[:0], at)
			key = wire.AppendFolderValue(key, e.cell)
		}
	}
	return key
}
