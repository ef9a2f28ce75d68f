package rowout

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
)

// A folderColumn is a column that chooses a row's folder.
type folderColumn struct {
	textColumn
	name string
}

// chooseFolders finds the columns that a folder template names, and returns the row's plan without those that only the
// folders are to have. Such a column is either tagged "folder", or goes to Parquet, whose readers refuse a column that
// is both in a file and in its path.
func (e *Encoder) chooseFolders(row *valuePlan, chosen []wire.FolderField) (*valuePlan, error) {
	isTagged := func(f fieldPlan) bool {
		return f.inFolder && slices.ContainsFunc(chosen, func(c wire.FolderField) bool { return c.Name == f.name() })
	}
	inFolder := func(f fieldPlan) bool {
		return isTagged(f) || e.format == "parquet" && slices.Contains(chosen, wire.FolderField{Name: f.name(), Hive: true})
	}
	if row.rests == nil && !slices.ContainsFunc(row.fields, func(f fieldPlan) bool { return !inFolder(f) }) { // a file needs at least one column
		inFolder = isTagged
	}
	for _, c := range chosen {
		at := slices.Index(e.Columns, c.Name)
		if at < 0 || e.columns[at].scalarPlan == nil {
			return nil, fmt.Errorf("the template of its folders has {%s}, which is no field of the row that is text, a number or a time: "+
				"its fields are %q; a column that is in a flow.Rest needs a field of its own", c.Name, e.Columns)
		}
		e.folders = append(e.folders, folderColumn{e.columns[at], c.Name})
	}
	kept := *row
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

// AppendFolders appends a value for each placeholder of the template. It refuses one that is too long for a name.
func (e *Encoder) AppendFolders(key []byte, p unsafe.Pointer) []byte {
	for i := range e.folders {
		c := &e.folders[i]
		at := c.find(p)
		if at == nil {
			key = wire.AppendNullFolderValue(key)
			continue
		}
		e.cell = c.text(e.cell[:0], at)
		const longestEscape = 3
		if len(c.name)+1+longestEscape*len(e.cell) > names.LongestFolder {
			refuse(c.checkLength(e.cell))
		}
		key = wire.AppendFolderValue(key, e.cell)
	}
	return key
}

func (c *folderColumn) checkLength(text []byte) error {
	if name := names.AppendFolderValue([]byte(c.name+"="), text); len(name) > names.LongestFolder {
		return fmt.Errorf("%w: choose the folders by a shorter field", names.FolderTooLong(string(name)))
	}
	return nil
}
