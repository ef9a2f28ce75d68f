package wire

import "strings"

// SessionFrame is part of the name of the stack frame below all those of user code, on the goroutine that runs it.
const SessionFrame = "/serve.(*Session).Run("

// UserFrames cuts one goroutine's stack, as Go prints it, down to the frames of user code and of what that called.
func UserFrames(stack string) string {
	const mostFrames = 30
	// After a panic or a Goexit, the stack begins in the deferred function that noticed.
	for _, unwinder := range []string{"\npanic(", "\nruntime.Goexit("} {
		if _, below, ok := strings.Cut(stack, unwinder); ok {
			stack = below
		}
	}
	var frames []string
	lines := strings.Split(stack, "\n")
	for i := 1; i+1 < len(lines) && len(frames) < mostFrames; i++ {
		call := lines[i]
		if strings.Contains(call, SessionFrame) {
			break
		}
		if place := lines[i+1]; strings.HasPrefix(place, "\t") && !strings.Contains(call, "/mrt/plugin-sdk") && !strings.Contains(call, "/mrt/internal/") && !strings.HasPrefix(call, "runtime.") {
			place, _, _ = strings.Cut(place, " +0x")
			place, _, _ = strings.Cut(place, " fp=0x")
			if arguments := strings.LastIndexByte(call, '('); arguments > 0 && strings.HasSuffix(call, ")") {
				call = call[:arguments]
			}
			frames = append(frames, call+"\n"+place)
		}
	}
	return strings.Join(frames, "\n")
}
