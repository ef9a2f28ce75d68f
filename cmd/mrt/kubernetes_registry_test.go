//go:build kubernetes

package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// A registry serves the cluster's one image as busybox:1, but only to those who ask while the file throttle is missing.
type registry struct {
	throttle string
	manifest []byte
	blobs    map[string][]byte // by digest
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// loadRegistry reads the image that .ci/kubernetes-node has left beside the kubeconfig.
func loadRegistry(kubeconfig string) (registry, error) {
	r := registry{blobs: map[string][]byte{}}
	var descriptors []any
	for _, file := range []struct{ name, kind string }{{"config.json", "config.v1+json"}, {"layer.tar", "layer.v1.tar"}} {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(kubeconfig), "image", file.name))
		if err != nil {
			return r, err
		}
		r.blobs[digestOf(data)] = data
		descriptors = append(descriptors, fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.%s", "digest": %q, "size": %d}`, file.kind, digestOf(data), len(data)))
	}
	r.manifest = fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": "`+manifestType+`", "config": %s, "layers": [%s]}`, descriptors...)
	return r, nil
}

func (r registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if _, err := os.Stat(r.throttle); err == nil {
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	data := r.blobs[path.Base(request.URL.Path)]
	if strings.HasPrefix(request.URL.Path, "/v2/busybox/manifests/") {
		data = r.manifest
		w.Header().Set("Content-Type", manifestType)
	}
	if data == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Docker-Content-Digest", digestOf(data))
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(data))
}
