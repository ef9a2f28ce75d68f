package spec

import (
	"fmt"
	"regexp"
)

var cpuQuantity = regexp.MustCompile(`^([1-9]\d{0,6}m|[1-9]\d{0,3}(\.\d{1,3})?|0\.\d{0,2}[1-9]0?)$`)

func kubernetesKeys(k *Kubernetes) []key {
	const mostPods = 10_000
	return []key{
		value("pods", "1", count(&k.Pods, 1, mostPods)),
		value("image", "busybox:stable", nonEmpty(&k.Image)),
		value("cpu", "", cpus(&k.CPU)),
		value("arch", "amd64", choice(&k.Arch, "amd64", "arm64")),
		value("namespace", "", clearable(nonEmpty(&k.Namespace))),
		value("context", "", clearable(nonEmpty(&k.Context))),
		value("service_account", "", clearable(nonEmpty(&k.ServiceAccount))),
		value("pod_template", "", clearable(location(&k.PodTemplate))),
		value("worker", "", clearable(location(&k.Worker))),
	}
}

// cpus reads a number of cores, with or without quotes, as Kubernetes does.
func cpus(field *string) valueParser {
	return func(n *tomlNode) (string, error) {
		text, ok := n.text()
		if !ok {
			text = fmt.Sprint(n.scalar)
		}
		if !cpuQuantity.MatchString(text) {
			return "", n.mismatch(`a number of cores, such as "8", "0.5" or "500m"`)
		}
		*field = text
		return quote(text), nil
	}
}
