// Package account changes local users and groups, and knows the formats of
// their SSH keys and sudo rules. Reading users and groups belongs to
// [host.Reader].
package account

import (
	"context"
	"fmt"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/pattern"
)

// Database is the local accounts. Its methods only read: each returns the
// changes that the caller is to make, none if all is as wanted.
type Database interface {
	// SetUser creates or updates a user.
	SetUser(ctx context.Context, h *host.Reader, want User) ([]Change, error)
	// SetLock locks or unlocks a user's password.
	SetLock(h *host.Reader, name Name, locked bool) ([]Change, error)
	RemoveUser(ctx context.Context, h *host.Reader, want User) ([]Change, error)
	// SetGroup creates or updates a group.
	SetGroup(ctx context.Context, h *host.Reader, want Group) ([]Change, error)
	RemoveGroup(ctx context.Context, h *host.Reader, name Name) ([]Change, error)
}

// Change is one command, with what it will make true.
type Change struct {
	// Summary never holds a password hash.
	Summary string
	Command host.Command
	Effects []host.Effect
}

// Name is the name of a user or group. It cannot be read as an option or an id.
type Name string

var namePattern = pattern.Lazy(`^\w[\w.@-]*\$?$`)

// ParseName checks the name of a user or group.
func ParseName(text string) (Name, error) {
	if !namePattern().MatchString(text) || strings.Trim(text, "0123456789") == "" {
		return "", fmt.Errorf("%.60q cannot name an account: use letters, digits and _.@-, and not digits alone", text)
	}
	return Name(text), nil
}

// User is the wanted state of a user. What is nil is left as it is.
type User struct {
	Name                 Name
	UID, GID             *int
	Comment, Home, Shell *string
	// Group is what GID was declared as: a name or a number.
	Group string
	// Password is a hash.
	Password *string
	// Expires is in days since 1970 and Inactive in days; both may be [Never].
	Expires, Inactive *int

	System, ManageHome, NonUnique, Force bool
}

// Never turns expiry off.
const Never = -1

// Group is the wanted state of a group.
type Group struct {
	Name Name
	GID  *int
	// Members, unless nil, is the exact set; with Append, a part of it.
	Members, Excluded []string

	Append, System, NonUnique bool
}

// ShadowUtils is the [Database] that useradd and its siblings keep.
type ShadowUtils struct {
	// root is put before the paths of its files, for tests.
	root string
}

// tool returns a command that is left to finish, since it rewrites several
// files that must agree.
func tool(args ...string) host.Command {
	return host.Command{Args: args, Dir: "/", Uninterruptible: true}
}

// options collects the arguments of a tool, and what they do in words.
type options struct{ args, words []string }

func (o *options) flag(set bool, flag string) {
	if set {
		o.args = append(o.args, flag)
	}
}

// change adds a flag if want is set and, where have is known, differs from it.
func change[T comparable](o *options, flag, what string, have, want *T) {
	switch {
	case want == nil || have != nil && *have == *want:
		return
	case have == nil:
		o.words = append(o.words, fmt.Sprintf("%s %s", what, display(*want)))
	default:
		o.words = append(o.words, fmt.Sprintf("%s from %s to %s", what, display(*have), display(*want)))
	}
	o.args = append(o.args, flag, fmt.Sprint(*want))
}

func display[T comparable](value T) string { return host.Quote(fmt.Sprint(value)) }

// toChange returns "create the user x (a, b)" or "change the user x: a, b".
func (o *options) toChange(creates bool, kind string, name Name, effects []host.Effect) Change {
	program, summary, format := kind+"mod", fmt.Sprintf("change the %s %s", kind, name), "%s: %s"
	if creates {
		program, summary, format = kind+"add", fmt.Sprintf("create the %s %s", kind, name), "%s (%s)"
	}
	if o.words != nil {
		summary = fmt.Sprintf(format, summary, strings.Join(o.words, ", "))
	}
	return Change{summary, tool(append(append([]string{program}, o.args...), "--", string(name))...), effects}
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
