package cli

import (
	"context"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/toolcell/toolcell/pkg/client"
)

// withProgressBar draws the transfers of a context on stderr, if that is a terminal. erase must come before other output.
func (a *app) withProgressBar(ctx context.Context) (_ context.Context, erase func()) {
	if !a.errOut.terminal {
		return ctx, func() {}
	}
	// A bar that cannot be drawn is no reason to stop a transfer, so its errors are dropped.
	var bar *progressbar.ProgressBar
	draw := func(p client.Progress) {
		if bar == nil {
			a.endLines()
			bar = a.newProgressBar(p)
		}
		_ = bar.Set64(p.Done)
	}
	return client.WithProgress(ctx, draw), func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
}

func (a *app) newProgressBar(p client.Progress) *progressbar.ProgressBar {
	label := "toolcell: downloading"
	if p.Upload {
		label = "toolcell: uploading"
	}
	return progressbar.NewOptions64(p.Total,
		progressbar.OptionSetWriter(a.errOut.to), progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(15),
		progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish(),
	)
}
