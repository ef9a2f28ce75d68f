package cluster

import (
	"io"
	"math"
	"os"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A logTail reads what is new in an attempt's log.
type logTail struct {
	path string
	sent int64
}

func (t *logTail) next() []byte {
	file, err := disk.FS{}.Open(t.path)
	if err != nil {
		return nil
	}
	defer file.Release()
	text, _ := io.ReadAll(io.NewSectionReader(file, t.sent, math.MaxInt64-t.sent)) // a log that cannot be read fails nothing
	t.sent += int64(len(text))
	return text
}

func appendToLog(path string, text []byte) {
	if file, err := (disk.FS{}).OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = file.Write(text) // a log that cannot be written fails nothing
		file.Release()
	}
}
