package spec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A Setting is the value that a key ended up with, and where it came from.
type Setting struct {
	Key   string // in full, such as "input.format"
	Value string // in TOML syntax, with paths made absolute
	Layer string // "default", a file's path, or "--set"
}

func (n *node) setting(value string) Setting {
	return Setting{Key: n.key, Value: value, Layer: n.layer.name}
}

// Settings lists what Load resolved, in the order of KeyNames.
// It leaves out the keys that have no value, such as those left to Auto.
func (s *Spec) Settings() []Setting { return slices.Clone(s.settings) }

// TOML returns the settings as one spec, which describes the same job from any directory.
func (s *Spec) TOML() []byte {
	var document bytes.Buffer
	current := ""
	for _, setting := range s.settings {
		table, name, nested := strings.Cut(setting.Key, ".")
		if !nested {
			table, name = "", setting.Key
		}
		if table != current {
			fmt.Fprintf(&document, "\n[%s]\n", table)
			current = table
		}
		fmt.Fprintf(&document, "%s = %s\n", name, setting.Value)
	}
	return document.Bytes()
}
