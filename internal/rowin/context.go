package rowin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/tags"
)

// A contextField takes its value from the record's context: its file, folder, tag, offset or whole text.
type contextField struct {
	tags.Field
	set cellSetter

	// Unless the field takes the whole record or its offset, its value is the same for a whole source.
	text   []byte
	shared string // that value as one string for all rows, if the field needs no conversion
}

// A folder is a part of a file's path such as dt=2026-03-01. Its value is nil if the name spells a null.
type folder struct {
	name  string
	value []byte
}

// foldersOf returns the NAME=VALUE folders of a path, without the escapes of Hive and of output.folder. If a name repeats, the
// innermost folder wins.
func foldersOf(path string) (folders []folder) {
	for part := range strings.SplitSeq(filepath.Dir(path), "/") {
		name, value, ok := strings.Cut(part, "=")
		if !ok || name == "" {
			continue
		}
		var f folder
		f.name, _ = names.FolderValue(name)
		if text, isNull := names.FolderValue(value); !isNull {
			f.value = []byte(text)
		}
		folders = append(slices.DeleteFunc(folders, func(other folder) bool { return other.name == f.name }), f)
	}
	return folders
}

// findFolder returns the index of the folder that fits a field best, or -1.
func (b *Binder) findFolder(f tags.Field, folders []folder) int {
	at, best := -1, names.Loose
	for i, folder := range folders {
		if fit := nameOf(f).Among(b.names, []string{folder.name}); fit >= best {
			at, best = i, fit
		}
	}
	return at
}

func (b *Binder) constant(f tags.Field, text []byte) contextField {
	c := contextField{Field: f, set: b.cell(f), text: text}
	if isPlainString(f.Type) && !b.isListedNull(text) {
		c.shared = string(text)
	}
	return c
}

// fromFolder returns the value that a folder gives one of the row's data fields, or nil if no folder has its name.
func (b *Binder) fromFolder(field int) *contextField {
	at := b.findFolder(b.data[field], b.folders)
	if at < 0 {
		return nil
	}
	b.reports[field].Found = true
	return new(b.constant(b.data[field], b.folders[at].value))
}

// takeFromFolder reports whether a folder stands in for a column that the source lacks.
func (b *Binder) takeFromFolder(field int) bool {
	c := b.fromFolder(field)
	if c != nil {
		b.context = append(b.context, *c)
	}
	return c != nil
}

// planContext plans the fields whose tags say where their values come from.
func (b *Binder) planContext() error {
	for _, f := range b.tagged {
		var text []byte
		switch f.Source {
		case tags.File:
			text = b.source.File
		case tags.Tag:
			text = []byte(b.source.Tag)
		case tags.Folder:
			all := foldersOf(string(b.source.File))
			if at := b.findFolder(f, all); at >= 0 {
				text = all[at].value
			} else if !f.Optional {
				return fmt.Errorf("field %s needs a folder %s=VALUE in the file's path: correct its tag, or make it optional", f.GoName, f.Name())
			}
		}
		b.context = append(b.context, b.constant(f, text))
	}
	return nil
}

// fill stores the value that is the same for the whole source.
func (f *contextField) fill(row unsafe.Pointer) error {
	if f.shared == "" {
		return f.set(row, f.text)
	}
	*(*string)(locate(&f.Field, row)) = f.shared
	return nil
}

func (b *Binder) fillContext(f *contextField) {
	isString := isPlainString(f.Type)
	for i := range b.records {
		r, row := &b.records[i], b.field(i, 0)
		if r.Bad {
			continue
		}
		*b.position = r.Position
		var err error
		switch {
		case f.Source == tags.Offset:
			*(*int64)(locate(&f.Field, row)) = b.cutter.Offset(r)
		case f.Source != tags.Raw:
			err = f.fill(row)
		case isString:
			*(*string)(locate(&f.Field, row)) = b.bytes.String(b.raw(r))
		default:
			err = f.set(row, b.raw(r))
		}
		if err != nil {
			b.drop(i, err)
		}
	}
}

// raw returns a whole record, without its key.
func (b *Binder) raw(r *block.Record) []byte {
	c := b.cutter
	if c.Source.Layout != nil {
		b.printed = c.Source.Layout.AppendWhole(b.printed[:0], c.Vectors, b.columns.whole, int(r.Start))
		return b.printed
	}
	if len(c.Source.KeySeparator) > 0 {
		_, _, value := c.Fields(r)
		return value
	}
	return c.Bytes[r.Start:r.End]
}
