package service

import "fmt"

// FileState is whether a unit starts at boot, as `systemctl is-enabled` says it.
type FileState string

// The states that differ in what can be done to them. Of the rest, static,
// indirect, generated, transient and alias, none can be enabled or disabled.
const (
	Enabled        FileState = "enabled"
	EnabledRuntime FileState = "enabled-runtime"
	Disabled       FileState = "disabled"
	Linked         FileState = "linked"
	LinkedRuntime  FileState = "linked-runtime"
	Masked         FileState = "masked"
	MaskedRuntime  FileState = "masked-runtime"
	Static         FileState = "static"
)

// Activity is whether a unit runs.
type Activity int

// The activities.
const (
	Stopped Activity = iota
	Failed
	// Changing is on the way up or down, or waiting to be restarted.
	Changing
	Running
)

// Status is the state of a unit.
type Status struct {
	// Name is what was asked for, and ID its real name if that is an alias.
	Name, ID Name
	Exists   bool
	File     FileState
	Activity Activity
	// Path is the unit's file, or the link that masks it.
	Path      string
	CanReload bool
	// Stale says that its files changed since systemd read them.
	Stale bool
	// Own says that this process runs in the unit.
	Own bool
	// Offline says that systemd is not running, as in a chroot or most
	// containers. The rest then comes from the unit files alone.
	Offline bool
}

// IsMasked reports whether the unit is masked, for good or until the next boot.
func (s Status) IsMasked() bool { return s.File == Masked || s.File == MaskedRuntime }

// Needs reports whether v would do anything. It fails if v cannot be done.
func (s Status) Needs(v Verb) (bool, error) {
	if s.Name.IsTemplate() && v != Mask && v != Unmask && v != Revert {
		return false, fmt.Errorf("%s is a template; to %s it, name an instance such as %s", s.Name, v, s.Name.instance("main"))
	}
	needed := s.differs(v)
	switch {
	case needed && s.IsMasked() && (v.LeavesRunning() || v == Reenable):
		return false, fmt.Errorf(`%s is masked; put "unmask" before %q if that is meant`, s.Name, v)
	case needed && v == Mask && s.Path == UnitPath(s.Name):
		return false, fmt.Errorf("%s cannot be masked, since its file is %s, where the mask would go; delete the file first", s.Name, s.Path)
	}
	return needed, nil
}

func (s Status) differs(v Verb) bool {
	switch v {
	case Start:
		return s.Activity != Running
	case Stop:
		return s.Activity == Running || s.Activity == Changing
	case Reload:
		return s.Activity == Running
	case Enable:
		return !s.Exists && s.File != Enabled || s.File == Disabled || s.File == EnabledRuntime || s.File == Linked || s.File == LinkedRuntime
	case Disable:
		return s.File == Enabled || s.File == EnabledRuntime
	case Mask:
		return s.File != Masked
	case Unmask:
		return s.IsMasked()
	case Preset:
		return !s.IsMasked()
	case Revert:
		return s.Exists
	default:
		return true
	}
}
