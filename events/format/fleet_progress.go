package format

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/converge/converge/events/internal/record"
)

const (
	maxStragglers = 3
	// A log gets its first line of progress after firstPause. The pauses then
	// double, up to longestPause.
	firstPause, longestPause = 10 * time.Second, time.Minute
	lineUp                   = "\x1b[A"
)

// fleetProgress shows how far a fleet is, and which nodes it is waiting for.
type fleetProgress struct {
	terminal bool
	// drawn is the lines on the screen. The cursor is at the end of the last.
	drawn []byte
	// due is when to write next.
	due   time.Time
	pause time.Duration
}

func (t *fleetText) tick(out []byte, now time.Time) ([]byte, bool) {
	t.out = out
	switch p := &t.progress; {
	case t.reported || now.Before(p.due):
	case p.terminal:
		p.due = now.Add(frameTime)
		t.drawProgress(now)
	default:
		if p.pause > 0 {
			t.logProgress(now)
		}
		p.pause = min(max(2*p.pause, firstPause), longestPause)
		p.due = now.Add(p.pause)
	}
	return t.out, !t.reported
}

func (t *fleetText) age(s record.Straggler, now time.Time) time.Duration {
	return (now.Sub(t.fleet.Start) - time.Duration(s.Offset*float64(time.Second))).Truncate(time.Second)
}

// standing adds such as "9/12 done, 3 running: 8 succeeded, 1 down" to the open line.
func (p *page) standing(f *record.Fleet) {
	p.write(p.plain, fmt.Sprintf("%d/%d done, %d running", f.Finished, f.Size, f.Running()))
	p.outcomeCounts(f, ": ")
}

func (t *fleetText) logProgress(now time.Time) {
	t.begin(1)
	t.standing(t.fleet)
	lead := "; waiting for "
	for _, s := range t.fleet.Stragglers(maxStragglers) {
		t.write(t.plain, fmt.Sprintf("%s%s (%s, %s)", lead, s.Name, t.age(s, now), shortened(s.Doing)))
		lead = ", "
	}
	t.end()
}

func (t *fleetText) drawProgress(now time.Time) {
	f, frame := t.fleet, page{palette: t.palette}
	frame.begin(0)
	done := min(f.Finished*barWidth/max(f.Size, 1), barWidth)
	frame.write(t.cyan, fmt.Sprintf("[%-*s] ", barWidth, strings.Repeat("#", done)))
	frame.standing(f)
	for _, s := range f.Stragglers(maxStragglers) {
		if age := t.age(s, now); age > 0 {
			frame.begin(1)
			frame.write(t.plain, s.Name)
			frame.write(t.faint, fmt.Sprintf(" %s, %s", age, shortened(s.Doing)))
		}
	}
	if !bytes.Equal(frame.out, t.progress.drawn) {
		t.eraseProgress()
		t.out = append(append(append(t.out, stopWrapping...), frame.out...), resumeWrapping...)
		t.progress.drawn = frame.out
	}
}

func (t *fleetText) eraseProgress() {
	if drawn := t.progress.drawn; drawn != nil {
		t.out = append(t.out, eraseLine+strings.Repeat(lineUp+eraseLine, bytes.Count(drawn, []byte("\n")))...)
		t.progress.drawn = nil
	}
}
