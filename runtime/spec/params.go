package spec

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// UnreadParams returns the full names of the params that are not among some keys, or below one. The keys are spelt as [toml.Key] spells them.
// It leaves out the params of the site file, which are for all jobs.
func (s *Spec) UnreadParams(read []string) (unread []string) {
	for _, section := range s.sections {
		for _, setting := range section.settings {
			name, isParam := strings.CutPrefix(strings.TrimPrefix(setting.Key, section.key+"."), "params.")
			if !isParam || setting.Layer == section.siteFile {
				continue
			}
			decoded, _ := toml.Decode(name+" = 0", new(map[string]toml.Primitive)) // this package has spelt it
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
