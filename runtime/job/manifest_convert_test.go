package job

import (
	"bytes"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc/filled"
	"github.com/mrt/mrt/runtime/manifest"
)

func TestManifestKeepsEveryField(t *testing.T) {
	m := filled.New[manifest.Manifest]()
	if got, want := manifestOf(m).JSON(), m.JSON(); !bytes.Equal(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
