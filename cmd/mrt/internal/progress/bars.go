package progress

import (
	"io"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/mrt/mrt/runtime/job"
)

// full is the total of every bar. A bar stays just short of it, because a full bar cannot go back, and a finished phase may start again.
const full = 10000

type bars struct {
	container *mpb.Progress
	bars      []*mpb.Bar
	texts     []*atomic.Pointer[[2]string] // the label, and what follows the bar
}

func newBars(out io.Writer) *bars {
	return &bars{container: mpb.New(mpb.WithOutput(out), mpb.WithAutoRefresh(), mpb.WithRefreshRate(barInterval))}
}

// set shows a phase in bar i. It adds that bar if it is the next one, since a pipeline's stages are planned as it runs.
func (b *bars) set(i int, p job.Phase, label, text string) {
	if i == len(b.bars) {
		texts := new(atomic.Pointer[[2]string])
		texts.Store(&[2]string{label, text})
		b.texts, b.bars = append(b.texts, texts), append(b.bars, b.container.New(full, mpb.BarStyle().Tip("="), mpb.BarWidth(20),
			mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return texts.Load()[0] }, decor.WCSyncWidthR)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return texts.Load()[1] }))))
	}
	b.texts[i].Store(&[2]string{label, text})
	b.bars[i].SetCurrent(int64(share(p) * (full - 1)))
}

func (b *bars) close() {
	for _, bar := range b.bars {
		bar.Abort(false)
	}
	b.container.Wait()
}
