package spec

import (
	"bytes"
	"fmt"
	"strings"
)

// A Setting is the value that a key ended up with, and where it came from.
type Setting struct {
	Key   string // in full, such as "input.format"
	Value string // in TOML syntax, with paths made absolute
	Layer string // "default", a file's path, or "--set"
}

func (n *tomlNode) setting(value string) Setting {
	return Setting{Key: n.key, Value: value, Layer: n.layer.name}
}

// A section holds the settings that were decoded from one table.
type section struct {
	stage    string // the stage that it belongs to, if any
	key      string // the table's full name, such as "stage.count.input.books"
	table    string // its name in a header, such as "stage.input"
	header   string // the line that opens it, if it needs one
	settings []Setting
	siteFile string // the name of the site file's layer, if there is one
}

// Settings lists the value of every key and the layer that gave it, stage by stage, under the names that --set takes.
// It leaves out the keys that have no value, such as those left to [Auto]. The values may be secrets: see
// [Setting.Public].
func (s *Spec) Settings() (settings []Setting) {
	for _, section := range s.sections {
		settings = append(settings, section.settings...)
	}
	return settings
}

// TOML returns all the settings as one spec, which describes the same job from any directory. It includes the values of
// environment variables: see [HideVariables].
func (s *Spec) TOML() []byte {
	var document bytes.Buffer
	for _, section := range s.sections {
		section.write(&document)
	}
	return document.Bytes()
}

func (s section) write(document *bytes.Buffer) {
	if s.header != "" {
		fmt.Fprintf(document, "\n%s\n", s.header)
	}
	current := ""
	for _, setting := range s.settings {
		name := strings.TrimPrefix(setting.Key, s.key+".")
		if table, rest, nested := strings.Cut(name, "."); nested {
			if table != current {
				fmt.Fprintf(document, "\n[%s]\n", joinKey(s.table, table))
			}
			current, name = table, rest
		}
		fmt.Fprintf(document, "%s = %s\n", name, setting.Value)
	}
}
