package sdktest

import (
	"fmt"
	"os"
	"path/filepath"
)

// writeSideFiles lays out Options.Files in dir.
func writeSideFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("side file %q: use a relative name without \"..\"", name)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o400); err != nil {
			return err
		}
	}
	return nil
}
