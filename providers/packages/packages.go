// Package packages installs, removes and holds system packages with apt or dnf.
//
// [Plan] compares a [Request] with the package database and returns the one
// [Transaction] that makes it true. Planning only reads.
package packages

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
)

// Backend is a package manager: [Apt] or [Dnf].
type Backend interface {
	// database returns what is installed, cheaply if nothing has changed.
	database(ctx context.Context, h *host.Reader) (*database, error)
	// inspect returns the name and version of a package file.
	inspect(ctx context.Context, h *host.Reader, file host.Info) (Package, error)
	// transaction plans the work that the database alone shows to be due. It
	// may resolve names and versions, and drop what turns out to be done.
	transaction(ctx context.Context, m machine, r Request, work []Change) (Transaction, error)
}

// Action is what to do with packages.
type Action string

// The actions.
const (
	Install  Action = "install"
	Upgrade  Action = "upgrade"
	Remove   Action = "remove"
	Purge    Action = "purge"
	Reconfig Action = "reconfig"
	Lock     Action = "lock"
	Unlock   Action = "unlock"
)

func (a Action) installs() bool { return a == Install || a == Upgrade }
func (a Action) removes() bool  { return a == Remove || a == Purge }

// Wanted is a declared package. Its name and version must pass [CheckName] and
// [CheckVersion].
type Wanted struct {
	Name string
	// Version is exact; empty means any.
	Version string
	// File is a local package, whose own name replaces Name once it can be read.
	File string
}

// Request is one action on some packages.
type Request struct {
	Action   Action
	Packages []Wanted
	// OwnsHolds lets the action change these packages although they are held.
	// The holds of those that stay installed are restored.
	OwnsHolds bool
	// Options are more arguments for apt-get or dnf.
	Options []string
	Settings

	// DefaultRelease, OverwriteConfig and Answers, which is in the format of
	// debconf-set-selections, are for apt alone.
	DefaultRelease  string
	OverwriteConfig bool
	Answers         string

	// cleared says that apt's locks were awaited and dpkg was repaired, and
	// refreshTried that a refresh of the index would not help.
	cleared, refreshTried bool
}

// Settings says how to run a package manager.
type Settings struct {
	Env map[string]string
	// Timeout limits each command, and LockTimeout each wait for apt's locks.
	Timeout, LockTimeout time.Duration
	Sensitive            bool
}

// command returns a command that speaks English and has the declared
// environment over base.
func (s Settings) command(base map[string]string, args ...string) host.Command {
	env := map[string]string{}
	maps.Copy(env, base)
	maps.Copy(env, s.Env)
	env["LC_ALL"], env["LANGUAGE"] = "C.UTF-8", ""
	return host.Command{Args: args, Dir: "/", Env: env, Timeout: s.Timeout, Sensitive: s.Sensitive}
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// plain reports whether text is letters, digits and marks, and cannot be read as
// an option, a pattern or apt's operator for removal. A final "+" is safe
// because only names and versions that the index has are given to apt-get.
func plain(text, marks string) bool {
	return text != "" && strings.Trim(text, alphanumerics+marks) == "" &&
		strings.Contains(alphanumerics, text[:1]) && !strings.HasSuffix(text, "-")
}

// CheckName refuses a name that a package manager could take for anything else.
func CheckName(name string) error {
	switch {
	case strings.Contains(name, "/") || strings.HasSuffix(name, ".rpm") || strings.HasSuffix(name, ".deb"):
		return fmt.Errorf("%q is not a package name; a file goes in source", name)
	case strings.Contains(name, "="):
		return fmt.Errorf("%q is not a package name; a version goes in version", name)
	case !plain(name, "+-._:()"):
		return fmt.Errorf("%q is not a package name; patterns are not expanded, and several packages take a list", name)
	}
	return nil
}

// CheckVersion refuses what is not one exact version.
func CheckVersion(version string) error {
	if !plain(version, "+-._:~^") || strings.HasSuffix(version, ".rpm") {
		return fmt.Errorf("%q is not an exact version; patterns and ranges are not supported", version)
	}
	return nil
}
