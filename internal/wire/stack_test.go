package wire_test

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

func TestUserFrames(t *testing.T) {
	const header = "goroutine 7 [running]:\n"
	const recovered = `runtime/debug.Stack()
	runtime/debug/stack.go:26 +0x5e
panic({0x9a1, 0xc00})
	runtime/panic.go:783 +0x132
`
	const frames = `runtime.goPanicIndex(0x3, 0x0)
	runtime/panic.go:115 +0x74
main.(*parser).field(...)
	job/main.go:30
main.visit(0xc000, {0x1, 0x2})
	job/main.go:21 +0x1d fp=0xc0 sp=0xb0 pc=0x47
github.com/mrt/mrt/plugin-sdk.MapFunc.Map(0x0?, 0x0?)
	plugin-sdk/job.go:53 +0x25
github.com/mrt/mrt/plugin-sdk/internal/serve.(*Session).Run(0xc0, 0xc1)
	plugin-sdk/session.go:113 +0x6b
google.golang.org/grpc.(*Server).handleStream(0xc0)
	grpc/server.go:1 +0x1
`
	const want = "main.(*parser).field\n\tjob/main.go:30\nmain.visit\n\tjob/main.go:21"
	for _, c := range []struct{ name, stack, want string }{
		{"a recovered panic", header + recovered + frames, want},
		{"a dump", header + frames, want},
		{"endless recursion", header + strings.Repeat("main.f()\n\tf.go:1 +0x1\n", 100), strings.Repeat("\nmain.f\n\tf.go:1", 30)[1:]},
		{"nothing", "", ""},
	} {
		if got := wire.UserFrames(c.stack); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}
