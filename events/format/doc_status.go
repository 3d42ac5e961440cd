package format

import (
	"fmt"
	"strings"
	"time"

	"github.com/converge/converge/events"
)

const (
	// statusDelay is how long an action runs before it counts as long.
	statusDelay = 500 * time.Millisecond
	frameTime   = 125 * time.Millisecond
	spinner     = `-\|/`
	barWidth    = 20

	eraseLine = "\r\x1b[K"
	// A line that wrapped could not be erased, so the terminal clips it.
	stopWrapping, resumeWrapping = "\x1b[?7l", "\x1b[?7h"
)

// status is the line under doc's output that shows what the run is waiting for.
type status struct {
	running bool
	// since is the first tick after an action began or ended.
	since time.Time
	// percent is the progress of the open action, if it has reported any.
	percent     int
	hasProgress bool
	// drawn is the text on the screen.
	drawn string
}

func (s *status) follow(e *events.Event) {
	s.running = e.Kind != events.RunCompleted && e.Kind != events.RunFailed
	switch e.Kind {
	case events.ResourceUpdateProgress:
		s.percent, s.hasProgress = min(max(e.Progress, 0), 100), true
	case events.ResourceRetrying:
		s.hasProgress = false
	case events.ResourceOutput, events.Log, events.Warning:
	default:
		s.since, s.hasProgress = time.Time{}, false
	}
}

// tick shows a long action even if it was held back and, on a terminal, draws
// the status.
func (d *doc) tick(out []byte, now time.Time) ([]byte, bool) {
	d.out = out
	s := &d.status
	if s.since.IsZero() {
		s.since = now
	}
	elapsed := now.Sub(s.since)
	long := elapsed >= statusDelay
	if long && len(d.fold.held) > 0 {
		d.unfold()
	}
	switch {
	case !d.terminal || !s.running:
		return d.out, len(d.fold.held) > 0
	case long && s.hasProgress:
		done := strings.Repeat("#", s.percent*barWidth/100)
		d.drawStatus(now, fmt.Sprintf("%s [%-*s] %d%%", elapsed.Round(time.Second), barWidth, done, s.percent))
	case long:
		d.drawStatus(now, elapsed.Round(time.Second).String())
	case len(d.fold.held) > 0 && d.fold.held[0].before != quietCount{}:
		d.drawStatus(now, d.fold.held[0].before.String())
	case d.fold.quiet != quietCount{}:
		d.drawStatus(now, d.fold.quiet.String())
	}
	return d.out, true
}

func (d *doc) drawStatus(now time.Time, text string) {
	frame := now.UnixNano() / int64(frameTime) % int64(len(spinner))
	text = strings.Repeat("  ", min(d.level+1, maxIndent)) + spinner[frame:frame+1] + " " + text
	if text != d.status.drawn {
		d.end()
		d.out = append(d.out, eraseLine+stopWrapping...)
		d.write(d.cyan, text)
		d.out, d.status.drawn = append(d.out, resumeWrapping...), text
	}
}

func (d *doc) eraseStatus() {
	if d.status.drawn != "" {
		d.out, d.status.drawn = append(d.out, eraseLine...), ""
	}
}
