package packages

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/converge/converge/engine/host"
)

const (
	aptLists = "/var/lib/apt/lists"
	// refreshStamp is shared with Ubuntu's own hook and with Chef.
	refreshStamp = "/var/lib/apt/periodic/update-success-stamp"
	// trustedAge is how long the index is believed when it lacks a package.
	trustedAge = 24 * time.Hour
)

// refreshed says whether this run has refreshed the whole index.
func refreshed(h *host.Reader) *atomic.Bool { return host.Kept[atomic.Bool](h, "apt index refreshed") }

// index is the condition of apt's package lists. Once this run has refreshed
// them, they are neither empty nor stale.
type index struct {
	empty bool
	// stale means older than trustedAge, or than a list of sources.
	stale bool
}

func readIndex(h *host.Reader) (index, error) {
	if refreshed(h).Load() {
		return index{}, nil
	}
	lists, listsErr := h.Glob(aptLists + "/*_Packages*")
	// The lists themselves carry the server's times.
	updated, updatedErr := newest(h, aptLists, aptLists+"/partial", refreshStamp)
	edited, editedErr := newest(h, "/etc/apt/sources.list", "/etc/apt/sources.list.d/*")
	return index{
		empty: len(lists) == 0,
		stale: len(lists) == 0 || time.Since(updated) > trustedAge || edited.After(updated),
	}, errors.Join(listsErr, updatedErr, editedErr)
}

// newest returns the latest modification of what the patterns match. What
// why-run predicts is modified now.
func newest(h *host.Reader, patterns ...string) (latest time.Time, err error) {
	for _, pattern := range patterns {
		paths, err := h.Glob(pattern)
		if err != nil {
			return latest, err
		}
		for _, path := range paths {
			info, err := h.FindTarget(path)
			if err != nil {
				return latest, err
			}
			if info.Predicted {
				return time.Now(), nil
			}
			if info.ModTime.After(latest) {
				latest = info.ModTime
			}
		}
	}
	return latest, nil
}

// predictedRefresh is what why-run assumes of aptLists after any refresh, and
// of refreshStamp after a whole one.
type predictedRefresh struct{}

// Refreshed is the effects of [Apt.Refresh].
func (a Apt) Refreshed() []host.Effect {
	return []host.Effect{host.Assume(refreshStamp, predictedRefresh{}), a.SourceRefreshed(), host.Opaque{}}
}

// SourceRefreshed is the effect of [Apt.RefreshSource].
func (Apt) SourceRefreshed() host.Effect { return host.Assume(aptLists, predictedRefresh{}) }

// RefreshPredicted reports whether a real run would have a newer index by now.
func (Apt) RefreshPredicted(h *host.Reader) bool {
	_, predicted := host.Assumed[predictedRefresh](h, aptLists)
	return predicted
}

// RefreshDue reports whether the index is empty, or has had no successful
// refresh within frequency.
func (Apt) RefreshDue(h *host.Reader, frequency time.Duration) (bool, error) {
	if _, predicted := host.Assumed[predictedRefresh](h, refreshStamp); predicted {
		return false, nil
	}
	index, err := readIndex(h)
	if err != nil {
		return false, err
	}
	last, err := newest(h, refreshStamp)
	age := time.Since(last)
	return index.empty || age > frequency || age < -time.Minute, err
}

// Refresh updates the index from every source, and fails if any of them does.
// Its commands are incidental.
func (Apt) Refresh(ctx context.Context, w *host.Writer, s Settings) error {
	err := update(ctx, w, s)
	// Ubuntu's hook touches the stamp even when some sources failed.
	stamp := s.command(nil, "rm", "-f", refreshStamp)
	if err == nil {
		refreshed(w.Reader()).Store(true)
		stamp = s.command(nil, "install", "-D", "-m", "0644", "/dev/null", refreshStamp)
	}
	stamp.Incidental = true
	_, stampErr := w.Run(context.WithoutCancel(ctx), stamp)
	return errors.Join(err, stampErr)
}

// RefreshSource updates the index from the sources in one file, so that no
// other repository can make it fail.
func (a Apt) RefreshSource(ctx context.Context, w *host.Writer, s Settings, list string) error {
	index, err := readIndex(w.Reader())
	if err != nil {
		return err
	}
	// One repository must not make an empty or old index pass for a good one.
	last, err := newest(w.Reader(), aptLists, refreshStamp)
	if err != nil {
		return err
	}
	if !refreshed(w.Reader()).Load() && (index.empty || time.Since(last) > trustedAge) && a.Refresh(ctx, w, s) == nil {
		return nil
	}
	return update(ctx, w, s, "-o", "Dir::Etc::sourcelist="+list, "-o", "Dir::Etc::sourceparts=-", "-o", "APT::Get::List-Cleanup=false")
}

func update(ctx context.Context, w *host.Writer, s Settings, options ...string) error {
	// Without Error-Mode, a server that cannot be reached is only a warning.
	c := s.command(nil, slices.Concat([]string{"apt-get", "-q", "-o", "APT::Update::Error-Mode=any"}, options, []string{"update"})...)
	c.Incidental = true
	return runLocked(ctx, w, s.LockTimeout, c)
}
