package cachekey

import (
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/spec"
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the spec lets no bad pattern through
		return matched
	})
}

// Variables hashes each variable that user code inherits from environ, apart from those that the spec's [env] replaces.
// It includes those of runtime.ignore_env, since a later job may not ignore them.
func Variables(environ []string, replaced map[string]string) map[string]desc.Key {
	variables := map[string]desc.Key{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if _, isReplaced := replaced[name]; !isReplaced && inherit.IsCompared(variable) {
			variables[name] = desc.NewHasher().Add(name, value).Key()
		}
	}
	return variables
}

// podEnviron returns the settings that decide a pod's environment, in the form of variables. Tasks in a pod inherit
// nothing from the driver.
func podEnviron(k spec.Kubernetes) []string {
	template, _ := disk.FS{}.ReadFile(k.PodTemplate) // there may be none; the launcher refuses one that cannot be read
	return []string{"kubernetes.image=" + k.Image, "kubernetes.service_account=" + k.ServiceAccount, "kubernetes.pod_template=" + string(template)}
}
