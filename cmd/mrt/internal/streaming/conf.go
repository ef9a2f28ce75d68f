package streaming

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// A property is one setting of a -conf file.
type property struct {
	name, value string
	final       bool // a later file cannot change it
}

// A confElement is an element of Hadoop's configuration XML. A property's fields are children or attributes.
type confElement struct {
	XMLName   xml.Name
	Name      string        `xml:"name"`
	NameAttr  string        `xml:"name,attr"`
	Value     string        `xml:"value"`
	ValueAttr string        `xml:"value,attr"`
	Final     string        `xml:"final"`
	FinalAttr string        `xml:"final,attr"`
	Children  []confElement `xml:",any"`
}

func parseConf(text []byte) ([]property, error) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(charset string, r io.Reader) (io.Reader, error) {
		if bytes.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
			return nil, fmt.Errorf("mrt does not read %s; save the file as UTF-8", charset)
		}
		return r, nil
	}
	var root confElement
	switch err := decoder.Decode(&root); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("holds no XML; it needs a <configuration> of <property> elements")
	case err != nil:
		return nil, err
	case root.XMLName.Local != "configuration":
		return nil, fmt.Errorf("starts with <%s>; it needs a <configuration> of <property> elements", root.XMLName.Local)
	}
	return root.appendProperties(nil)
}

func (e confElement) appendProperties(properties []property) (_ []property, err error) {
	for _, child := range e.Children {
		switch child.XMLName.Local {
		case "configuration":
			if properties, err = child.appendProperties(properties); err != nil {
				return nil, err
			}
		case "include":
			return nil, errors.New("mrt does not follow <xi:include>; remove it, and give that file with a -conf of its own")
		case "property":
			name := strings.TrimSpace(cmp.Or(child.Name, child.NameAttr))
			if name == "" {
				return nil, fmt.Errorf("property number %d has no <name>", len(properties)+1)
			}
			properties = append(properties, property{name, cmp.Or(child.Value, child.ValueAttr), cmp.Or(child.Final, child.FinalAttr) == "true"})
		}
	}
	return properties, nil
}

// readConfs defines the settings of -conf files. A later file overrides an earlier one, unless that is final.
func (t *translation) readConfs(locations []string) {
	final := map[string]bool{}
	for _, location := range locations {
		text, err := os.ReadFile(t.path("-conf", location))
		t.fail("-conf", err)
		properties, err := parseConf(text)
		t.fail("-conf "+location, err)
		for _, p := range properties {
			key := currentName(p.name)
			// Hadoop treats an empty value as no value.
			if !final[key] && p.value != "" {
				t.settings[key] = &definition{name: p.name, value: p.value, source: "-conf " + location + ":"}
			}
			final[key] = final[key] || p.final
		}
	}
}
