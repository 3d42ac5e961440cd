package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/converge/converge/engine/host"
)

// Perform implements [Manager].
func (s Systemd) Perform(ctx context.Context, w *host.Writer, r Request) error {
	switch {
	case r.Verb == DaemonReload:
		return r.run(ctx, w, systemctl(string(DaemonReload)))
	case r.Deferred():
		return handOver(ctx, w, r)
	case r.Verb.Controls():
		return s.control(ctx, w, r)
	default:
		return s.install(ctx, w, r)
	}
}

func (r Request) run(ctx context.Context, w *host.Writer, c host.Command) error {
	c.Timeout = r.Timeout
	_, err := w.Run(ctx, c)
	return err
}

func (r Request) command(options ...string) host.Command {
	if r.Command != nil {
		return host.Command{Args: r.Command, Sensitive: r.Sensitive}
	}
	unit := r.Unit.ID
	if r.Verb == Mask || r.Verb == Unmask {
		unit = r.Unit.Name
	}
	return systemctl(slices.Concat([]string{string(r.Verb)}, options, []string{"--", string(unit)})...)
}

// control starts, stops, restarts or reloads.
func (s Systemd) control(ctx context.Context, w *host.Writer, r Request) error {
	if r.Unit.Activity == Failed && r.Verb.LeavesRunning() {
		// Otherwise the start limit that a broken configuration ran into refuses
		// the mended one. If this fails, the start says what is wrong.
		reset := systemctl("reset-failed", "--", string(r.Unit.ID))
		reset.Incidental = true
		_ = r.run(ctx, w, reset)
	}
	began := time.Now()
	err := r.run(ctx, w, r.command())
	if r.Command != nil && (!r.Unit.Exists || r.Unit.Offline) {
		return err
	}
	if err == nil && r.Verb.LeavesRunning() {
		err = confirm(ctx, w, r)
	}
	return withJournal(ctx, w, r, began, err)
}

// install changes the links that enable or mask a unit.
func (s Systemd) install(ctx context.Context, w *host.Writer, r Request) error {
	before, err := s.files(w.Reader(), r.Unit.ID)
	if err != nil {
		return err
	}
	now, err := s.runAndLook(ctx, w, r)
	// Links in /run are a second layer, which shows once those in /etc are gone.
	if err == nil && (r.Verb == Disable && now.File == EnabledRuntime || r.Verb == Unmask && now.File == MaskedRuntime) {
		now, err = s.runAndLook(ctx, w, r, "--runtime")
	}
	if err != nil {
		return err
	}
	after, err := s.files(w.Reader(), r.Unit.ID)
	switch {
	case err != nil:
		return err
	case r.Verb == Unmask && now.IsMasked():
		return fmt.Errorf("%s is still masked, by %s", now.Name, now.Path)
	case r.Verb == Reenable || now.File != r.Unit.File || !slices.Equal(before.paths(), after.paths()):
		return nil
	case r.Verb != Preset && r.Verb != Revert:
		w.Note(fmt.Sprintf("systemctl %s leaves %s %s", r.Verb, now.Name, now.File))
	}
	return host.ErrUnchanged
}

func (s Systemd) runAndLook(ctx context.Context, w *host.Writer, r Request, options ...string) (Status, error) {
	if err := r.run(ctx, w, r.command(options...)); err != nil {
		return Status{}, err
	}
	return s.Status(ctx, w.Reader(), r.Unit.Name)
}
