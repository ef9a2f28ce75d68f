package spec

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// UnreadParams returns the full names, such as "params.limit", of the params that the code has not read. Read lists the
// keys that it has read, as [toml.Key] spells them, and a table's key covers all below it. The params of the site file
// are never returned, since they are for all jobs.
func (s *Spec) UnreadParams(read []string) (unread []string) {
	for _, section := range s.sections {
		for _, setting := range section.settings {
			name, isParam := strings.CutPrefix(strings.TrimPrefix(setting.Key, section.key+"."), "params.")
			if !isParam || setting.Layer == section.siteFile {
				continue
			}
			decoded, _ := toml.Decode(name+" = 0", new(map[string]toml.Primitive)) // it cannot fail, since this package has spelt the name
			key := decoded.Keys()[len(decoded.Keys())-1]
			for len(key) > 0 && !slices.Contains(read, key.String()) {
				key = key[:len(key)-1]
			}
			if len(key) == 0 && !slices.Contains(unread, "params."+name) {
				unread = append(unread, "params."+name)
			}
		}
	}
	return unread
}
