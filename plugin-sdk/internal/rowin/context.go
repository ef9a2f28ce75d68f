package rowin

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/tags"
)

// A contextField comes from around the record's fields.
type contextField struct {
	tags.Field
	set setter

	// Unless it takes the record or its offset, its value is the same for a whole source.
	text   string
	absent bool // the file's path has no such folder
}

func (f *contextField) bind(source *wire.Source) error {
	switch f.Source {
	case tags.File:
		f.text = string(source.File)
	case tags.Tag:
		f.text = source.Tag
	case tags.Folder:
		value := folderValue(string(source.File), f.Field)
		f.text, f.absent = string(value), value == nil
		if f.absent && !f.Optional {
			return fmt.Errorf("field %s needs a folder %s=VALUE in the file's path: correct its tag, or make it optional", f.GoName, f.Name())
		}
	}
	return nil
}

func (b *Binder) fillContext(f *contextField) {
	constant, isString := []byte(f.text), isPlainString(f.Type)
	for i := 0; i < len(b.records) && !f.absent; i++ {
		r, p, text := &b.records[i], b.field(i, f.Offset), constant
		switch {
		case r.Bad:
			continue
		case f.Source == tags.Offset:
			*(*int64)(p) = b.cutter.Offset(r)
			continue
		case f.Source == tags.Raw:
			text = b.raw(r)
		case isString:
			*(*string)(p) = f.text
			continue
		}
		*b.position = r.Position
		if err := f.set(p, text); err != nil {
			b.drop(i, mismatch(f.Field, text, err))
		}
	}
}

// raw returns a whole record, less its key.
func (b *Binder) raw(r *block.Record) []byte {
	c := b.cutter
	if c.Source.Layout != nil {
		return c.Vectors[b.columns.raw].Text(int(r.Start))
	}
	if len(c.Source.KeySeparator) > 0 {
		_, _, value := c.Fields(r)
		return value
	}
	return c.Bytes[r.Start:r.End]
}

// folderValue finds the innermost folder NAME=VALUE of a path, and undoes the escapes of Hive and of output.folder.
func folderValue(path string, f tags.Field) []byte {
	for _, folder := range slices.Backward(strings.Split(filepath.Dir(path), "/")) {
		name, value, ok := strings.Cut(folder, "=")
		if !ok || !hasName(f, name) {
			continue
		}
		if value == "%empty" || value == "__HIVE_DEFAULT_PARTITION__" {
			return []byte{}
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		return []byte(value)
	}
	return nil
}
