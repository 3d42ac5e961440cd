package host

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// ErrNoAccount matches the error for a user or group that does not exist.
var ErrNoAccount = errors.New("does not exist")

// User is an entry of the passwd database. Predict one with [Assume], and its
// removal by assuming the zero value.
type User struct {
	Name                 string
	UID, GID             int
	Comment, Home, Shell string
}

// Group is an entry of the group database, predicted like a [User].
type Group struct {
	Name    string
	GID     int
	Members []string
}

// PlaceholderID stands, in why-run, for the id that a new account will get.
func PlaceholderID(name string) int { return -2 - int(shortHash(name)>>2) }

// User looks a user up by name or, failing that, by number.
func (r *Reader) User(ctx context.Context, name string) (User, error) {
	if user, ok := Assumed[User](r, name); ok {
		return user, missingAccount("user", name, user.Name == "")
	}
	fields, err := r.account(ctx, "passwd", name, 7)
	if err != nil || fields == nil {
		return User{}, errors.Join(err, missingAccount("user", name, err == nil))
	}
	uid, badUID := strconv.Atoi(fields[2])
	gid, badGID := strconv.Atoi(fields[3])
	return User{fields[0], uid, gid, fields[4], fields[5], fields[6]}, errors.Join(badUID, badGID)
}

// Group looks a group up by name or, failing that, by number.
func (r *Reader) Group(ctx context.Context, name string) (Group, error) {
	if group, ok := Assumed[Group](r, name); ok {
		return group, missingAccount("group", name, group.Name == "")
	}
	fields, err := r.account(ctx, "group", name, 4)
	if err != nil || fields == nil {
		return Group{}, errors.Join(err, missingAccount("group", name, err == nil))
	}
	gid, err := strconv.Atoi(fields[2])
	return Group{fields[0], gid, strings.FieldsFunc(fields[3], func(c rune) bool { return c == ',' })}, err
}

// UID returns the id of a user. A number needs no account.
func (r *Reader) UID(ctx context.Context, name string) (int, error) {
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return int(id), nil
	}
	user, err := r.User(ctx, name)
	return user.UID, err
}

// GID returns the id of a group. A number needs no account.
func (r *Reader) GID(ctx context.Context, name string) (int, error) {
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return int(id), nil
	}
	group, err := r.Group(ctx, name)
	return group.GID, err
}

func missingAccount(kind, name string, missing bool) error {
	if !missing {
		return nil
	}
	return fmt.Errorf("%s %q %w", kind, name, ErrNoAccount)
}

// accountTable is the fields of each line of passwd or group, by name and id.
type accountTable map[string][]string

func parseAccounts(data []byte) (accountTable, error) {
	table := accountTable{}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimRight(line, "\n"), ":")
		if len(fields) < 4 || strings.IndexAny(line, "#+-") == 0 {
			continue
		}
		for _, key := range []string{fields[0], fields[2]} {
			if table[key] == nil {
				table[key] = fields
			}
		}
	}
	return table, nil
}

// account returns an entry's fields, or nil. A static binary cannot load NSS
// modules, so what the local file lacks is asked of getent.
func (r *Reader) account(ctx context.Context, database, name string, fields int) ([]string, error) {
	table, err := Parsed(r, "/etc/"+database, parseAccounts)
	if unlessAbsent(err) != nil {
		return nil, err
	}
	entry := table[name]
	if entry == nil {
		entry, err = Cached(r, database+":"+name, func() ([]string, error) {
			const notFound = 2
			result, err := r.Query(ctx, Command{Args: []string{"getent", database, "--", name}, Dir: "/", Returns: []int{0, notFound}})
			if errors.Is(err, exec.ErrNotFound) {
				return nil, nil
			}
			return strings.Split(strings.TrimSpace(string(result.Stdout)), ":"), err
		})
	}
	if len(entry) < fields {
		return nil, err
	}
	return entry, err
}
