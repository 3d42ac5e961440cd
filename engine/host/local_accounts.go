package host

import "context"

// LocalUser is [Reader.User] for /etc/passwd alone, so it starts no process to
// learn that a user does not exist.
func (r *Reader) LocalUser(ctx context.Context, name string) (User, error) {
	if err := requireLocal[User](r, "user", "/etc/passwd", name); err != nil {
		return User{}, err
	}
	return r.User(ctx, name)
}

// LocalGroup is [Reader.LocalUser] for groups.
func (r *Reader) LocalGroup(ctx context.Context, name string) (Group, error) {
	if err := requireLocal[Group](r, "group", "/etc/group", name); err != nil {
		return Group{}, err
	}
	return r.Group(ctx, name)
}

// LocalUsers returns the users of /etc/passwd, with what was predicted of them.
func (r *Reader) LocalUsers(ctx context.Context) ([]User, error) {
	table, err := Parsed(r, "/etc/passwd", parseAccounts)
	var users []User
	for name, fields := range table {
		if name != fields[0] {
			continue
		}
		if user, err := r.User(ctx, name); err == nil {
			users = append(users, user)
		}
	}
	return users, unlessAbsent(err)
}

func requireLocal[T User | Group](r *Reader, kind, path, name string) error {
	if _, ok := Assumed[T](r, name); ok {
		return nil
	}
	table, err := Parsed(r, path, parseAccounts)
	if unlessAbsent(err) != nil {
		return err
	}
	return missingAccount(kind, name, table[name] == nil)
}
