// Package service reads and changes the state of services. Its one backend is
// systemd.
package service

import (
	"context"
	"time"

	"github.com/converge/converge/engine/host"
)

// Manager is an init system.
type Manager interface {
	// Status describes a unit as h sees it, predictions included. A unit that
	// does not exist is not an error.
	Status(ctx context.Context, h *host.Reader, unit Name) (Status, error)
	// Predict returns what Status would see once the request is performed.
	Predict(h *host.Reader, r Request) ([]host.Effect, error)
	// Perform carries a request out and checks the result. It returns
	// [host.ErrUnchanged] if the unit turns out to stay as it was.
	Perform(ctx context.Context, w *host.Writer, r Request) error
}

// Verb is something to do to a unit.
type Verb string

// The verbs, spelt as systemctl takes them.
const (
	Start        Verb = "start"
	Stop         Verb = "stop"
	Restart      Verb = "restart"
	Reload       Verb = "reload"
	Enable       Verb = "enable"
	Disable      Verb = "disable"
	Reenable     Verb = "reenable"
	Preset       Verb = "preset"
	Revert       Verb = "revert"
	Mask         Verb = "mask"
	Unmask       Verb = "unmask"
	DaemonReload Verb = "daemon-reload"
)

// LeavesRunning reports whether the service should be up after v.
func (v Verb) LeavesRunning() bool { return v == Start || v == Restart || v == Reload }

// Controls reports whether v acts on processes, and not on unit files.
func (v Verb) Controls() bool { return v == Stop || v.LeavesRunning() }

// Request is a verb for one unit.
type Request struct {
	Verb Verb
	// Unit is the state that the request starts from.
	Unit Status
	// Command, if set, runs in place of the init system's own.
	Command []string
	Timeout time.Duration
	// Settle is how long a service that cannot say it is ready must stay up.
	Settle time.Duration
	// Sensitive keeps the service's log out of errors.
	Sensitive bool
}
