package spec

import "slices"

// A tableDecoder fills the fields that keys are bound to, and notes each setting.
type tableDecoder struct {
	defaults *layer
	settings []Setting
}

// decode checks each value of a table on its own, stores it, and returns the settings.
func (r resolver) decode(table *tomlNode, keys []key) ([]Setting, error) {
	d := tableDecoder{defaults: r.defaults}
	err := d.table(table, keys)
	return d.settings, err
}

func (d *tableDecoder) table(n *tomlNode, keys []key) error {
	if n.fields == nil {
		return n.mismatch("a table, [" + n.key + "], with the keys " + listNames(keys))
	}
	for _, name := range n.namesByLine() {
		if !slices.ContainsFunc(keys, func(k key) bool { return k.name == name }) {
			return unknownKey(n, name, keys)
		}
	}
	for _, k := range keys {
		given := n.fields[k.name]
		if given == nil {
			given = d.fallback(k, joinKey(n.key, k.name))
		}
		if given == nil {
			continue
		}
		if err := d.key(given, k); err != nil {
			return err
		}
	}
	return nil
}

// fallback returns the default of k, or nil if it has none.
func (d *tableDecoder) fallback(k key, fullName string) *tomlNode {
	at := valueOrigin{layer: d.defaults, key: fullName}
	switch {
	case k.applies != nil && !k.applies():
	case k.keys != nil:
		return newTable(at)
	case k.fallback != "":
		return bareNode(k.fallback, []string{k.name}, at)
	}
	return nil
}

func (d *tableDecoder) key(n *tomlNode, k key) error {
	switch {
	case k.keys != nil:
		return d.table(n, k.keys)
	case k.entry != nil:
		return d.entries(n, k)
	case k.readFree != nil:
		if n.fields == nil {
			return n.mismatch("a table, [" + n.key + "], of names and their values")
		}
		settings, err := k.readFree(n)
		d.settings = append(d.settings, settings...)
		return err
	}
	resolved, err := k.read(n)
	if resolved != "" {
		d.settings = append(d.settings, n.setting(resolved))
	}
	return err
}

func (d *tableDecoder) entries(n *tomlNode, k key) error {
	if n.fields == nil {
		return n.mismatch("a table for each name, as in [" + n.key + ".NAME]")
	}
	for _, name := range n.sortedNames() {
		entry := n.fields[name]
		switch {
		case !isLabel(name):
			return entry.errorf("not a name; use letters, digits, _ and -")
		case entry.fields == nil:
			return entry.mismatch("a table, as in [" + n.key + ".NAME], with the keys " + listNames(k.entry(name)))
		}
		if err := d.table(entry, k.entry(name)); err != nil {
			return err
		}
	}
	return nil
}
