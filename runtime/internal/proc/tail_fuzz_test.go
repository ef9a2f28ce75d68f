package proc

import (
	"slices"
	"strings"
	"testing"
)

// FuzzExplain covers wire.UserFrames too. An explanation is made only of what the process printed,
// and whatever it printed before a crash does not change the report of that crash.
func FuzzExplain(f *testing.F) {
	const crash = "\npanic: boom\n\ngoroutine 7 [running]:\nruntime.throw(0x1)\n\truntime/panic.go:1 +0x1\nmain.visit({0x1, 0x2})\n\tjob/main.go:21 +0x1d\n"
	f.Add(crash, uint8(3))
	f.Add("SIGQUIT: quit\nPC=0x1\n\ngoroutine 1 [select]:\nmain.f(...)\n\tf.go:1 fp=0x1\nx/plugin-sdk/internal/serve.(*Session).Run(0x1)\n\ts.go:2\n", uint8(0))
	f.Add("usage: other\n", uint8(200))
	f.Fuzz(func(t *testing.T, printed string, pieceSize uint8) {
		var tail Tail
		for piece := range slices.Chunk([]byte(printed), 1+int(pieceSize)) {
			_, _ = tail.Write(piece)
		}
		for line := range strings.SplitSeq(tail.Explain(), "\n") {
			if !strings.Contains(printed, line) {
				t.Errorf("%q was never printed", line)
			}
		}
		_, _ = tail.Write([]byte(crash))
		if got := tail.Explain(); got != "panic: boom\nmain.visit\n\tjob/main.go:21" {
			t.Errorf("the crash is explained as %q", got)
		}
	})
}
