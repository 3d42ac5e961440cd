package service

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/converge/converge/engine/host"
)

// Systemd is the system's service manager.
type Systemd struct {
	// Units lists the units of the run in order, so that one query serves all.
	Units iter.Seq[Name]
	// root is put before the paths that are read, for tests.
	root string
}

// memory is what lasts for the run.
type memory struct {
	sync.Mutex
	order []Name
	// aliases outlive the links that disabling a unit removes.
	aliases    map[Name]Name
	handedOver map[Name]Verb
}

func remember(h *host.Reader) *memory { return host.Kept[memory](h, "systemd") }

// Status implements [Manager].
func (s Systemd) Status(ctx context.Context, h *host.Reader, unit Name) (Status, error) {
	booted, err := h.Exists(s.root + "/run/systemd/system")
	if err != nil {
		return Status{}, err
	}
	r := report{id: unit}
	if booted {
		if r, err = s.report(ctx, h, unit); err != nil {
			return Status{}, err
		}
	}
	status := r.status(unit)
	if err := s.reconcile(h, r, &status); err != nil {
		return status, err
	}
	if !booted {
		status.Offline, status.Stale = true, false
	}
	if status.Own = s.runsIn(h, r.controlGroup); status.Own {
		status.Activity = Running
		if handedOver(h, status.ID) == Stop {
			status.Activity = Stopped
		}
	}
	status.assume(h)
	return status, nil
}

// report returns what systemd said of a unit since the last change or command.
func (s Systemd) report(ctx context.Context, h *host.Reader, unit Name) (report, error) {
	m := remember(h)
	m.Lock()
	defer m.Unlock()
	r, err := s.lookUp(ctx, h, m, unit)
	if id := m.aliases[unit]; err == nil && id != "" && r.load == notFound {
		return s.lookUp(ctx, h, m, id)
	}
	if err == nil && r.id != unit {
		m.aliases[unit] = r.id
	}
	return r, err
}

// lookUp asks at first about every unit. Each costs systemd milliseconds, so
// after a change it asks about one, and then about ever more of those that
// follow: the work between two changes is in proportion to the units used.
func (s Systemd) lookUp(ctx context.Context, h *host.Reader, m *memory, unit Name) (report, error) {
	known, _ := host.Cached(h, "units", func() (map[Name]report, error) { return map[Name]report{}, nil })
	if r, ok := known[unit]; ok {
		return r, nil
	}
	ahead := 2 * len(known)
	if m.aliases == nil {
		m.aliases, m.handedOver = map[Name]Name{}, map[Name]Verb{}
		if s.Units != nil {
			m.order = slices.Collect(s.Units)
		}
		ahead = len(m.order)
	}
	batch := []Name{unit}
	at := slices.Index(m.order, unit) + 1
	for _, next := range slices.Concat(m.order[at:], m.order[:at]) {
		if len(batch) > ahead {
			break
		}
		if _, ok := known[next]; !ok && !slices.Contains(batch, next) {
			batch = append(batch, next)
		}
	}
	reports, err := show(ctx, h, batch...)
	for i, r := range reports {
		known[batch[i]] = r
	}
	return known[unit], err
}

// runsIn reports whether this process is in a control group or below it.
func (s Systemd) runsIn(h *host.Reader, group string) bool {
	if group == "" {
		return false
	}
	own, _ := host.Cached(h, "control groups", func() ([]byte, error) { return h.ReadFile(s.root + "/proc/self/cgroup") })
	for line := range strings.Lines(string(own)) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, path, _ := strings.Cut(line, ":")
		if (controller == "" || controller == "name=systemd") && strings.HasPrefix(path+"/", group+"/") {
			return true
		}
	}
	return false
}
