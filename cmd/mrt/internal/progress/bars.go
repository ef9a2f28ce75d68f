package progress

import (
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/mrt/mrt/runtime/job"
)

// full is every bar's length. A bar stays just short of it, because a phase that has finished may start again.
const full = 10000

type bars struct {
	container *mpb.Progress
	bars      []*mpb.Bar
	texts     []atomic.Pointer[string]
}

func newBars(out io.Writer, phases []job.Phase) *bars {
	b := &bars{
		container: mpb.New(mpb.WithOutput(out), mpb.WithAutoRefresh(), mpb.WithRefreshRate(barInterval)),
		texts:     make([]atomic.Pointer[string], len(phases)),
	}
	for i, p := range phases {
		b.texts[i].Store(new(""))
		b.bars = append(b.bars, b.container.New(full, mpb.BarStyle().Tip("="), mpb.BarWidth(20),
			mpb.PrependDecorators(decor.Name(label(p, phases), decor.WCSyncWidthR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *b.texts[i].Load() }))))
	}
	return b
}

func (b *bars) set(i int, p job.Phase, text string) {
	b.texts[i].Store(&text)
	b.bars[i].SetCurrent(int64(share(p) * (full - 1)))
}

func (b *bars) close() {
	for _, bar := range b.bars {
		bar.Abort(false)
	}
	b.container.Wait()
}
