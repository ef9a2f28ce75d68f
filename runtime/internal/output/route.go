package output

import (
	"bytes"
	"fmt"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/wire"
)

// A Router names the folder of each key of one output.
type Router struct {
	layout   FolderLayout
	template template
	folders  map[string][]byte // a cache of folders by key
}

// Router returns the Router of an output, or nil if the output has no folders. The main output's name is "".
func (l FolderLayout) Router(output string) *Router {
	if template := l.templates[output]; template != nil {
		return &Router{l, template, map[string][]byte{}}
	}
	return nil
}

// Folder returns a relative path, which never leaves the output.
func (r *Router) Folder(key []byte) ([]byte, error) {
	if folder, known := r.folders[string(key)]; known {
		return folder, nil
	}
	var folder []byte
	rest := key
	for i, level := range r.template {
		name := r.layout.spell(i, level, func(placeholder string) (text []byte, isNull bool) {
			if !r.layout.typed {
				return keyField(key, placeholder), false
			}
			text, isNull, rest = wire.CutFolderValue(rest)
			return text, isNull
		})
		if len(name) > names.LongestFolder {
			return nil, wire.Lasting(fmt.Errorf("%w; shorten such keys in the code", names.FolderTooLong(name)))
		}
		folder = append(append(folder, name...), '/')
	}
	const mostKnown, longestKnown = 1000, 200
	if len(r.folders) == mostKnown || len(key) > longestKnown {
		clear(r.folders)
	}
	r.folders[string(key)] = folder[:len(folder)-1]
	return folder[:len(folder)-1], nil
}

func keyField(key []byte, placeholder string) []byte {
	if placeholder == "key" {
		return key
	}
	fields := bytes.SplitN(key, []byte("\t"), 10)
	if i := int(placeholder[0] - '1'); i < len(fields) {
		return fields[i]
	}
	return nil
}
