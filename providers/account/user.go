package account

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/converge/converge/engine/host"
)

// SetUser implements [Database].
func (s ShadowUtils) SetUser(ctx context.Context, h *host.Reader, want User) ([]Change, error) {
	have, err := h.User(ctx, string(want.Name))
	creates := errors.Is(err, host.ErrNoAccount)
	if err != nil && !creates {
		return nil, err
	}
	if want.UID != nil && !want.NonUnique && (creates || have.UID != *want.UID) {
		if other, err := h.User(ctx, strconv.Itoa(*want.UID)); err == nil {
			return nil, fmt.Errorf("the user %s already has the uid %d; non_unique = true would share it", other.Name, other.UID)
		}
	}
	secrets := newShadow()
	if !creates && (want.Password != nil || want.Expires != nil || want.Inactive != nil) {
		if secrets, err = s.shadow(h, want.Name); err != nil {
			return nil, err
		}
	}
	var changes []Change
	if creates {
		changes, err = s.addUser(ctx, h, want)
	} else {
		changes, err = modifyUser(ctx, h, have, secrets, want)
	}
	return append(changes, setPassword(want, secrets)...), err
}

func (s ShadowUtils) addUser(ctx context.Context, h *host.Reader, want User) ([]Change, error) {
	defaults, err := s.defaults(h)
	if err != nil {
		return nil, err
	}
	name := string(want.Name)
	user := want.over(host.User{Name: name, UID: host.PlaceholderID(name), GID: defaults.gid, Home: path.Join(defaults.homes, name), Shell: defaults.shell})
	var effects []host.Effect
	if want.GID == nil && defaults.ownGroup {
		if _, err := h.Group(ctx, name); err == nil {
			return nil, fmt.Errorf("a group named %s exists already; to make it the user's own, set gid = %q", name, name)
		}
		user.GID = user.UID
		if _, err := h.Group(ctx, strconv.Itoa(user.UID)); want.UID != nil && err == nil {
			user.GID = host.PlaceholderID(name)
		}
		effects = assumeGroup(host.Group{Name: name, GID: user.GID})
	}
	effects = append(append(effects, assumeUser(user)...), host.Assume(name, want.overShadow(newShadow())))

	var o options
	change(&o, "--uid", "uid", nil, want.UID)
	if want.GID != nil {
		change(&o, "--gid", "group", nil, &want.Group)
	}
	change(&o, "--home-dir", "home", nil, want.Home)
	change(&o, "--shell", "shell", nil, want.Shell)
	change(&o, "--comment", "comment", nil, want.Comment)
	change(&o, "--expiredate", "expiry", nil, (*day)(want.Expires))
	change(&o, "--inactive", "inactive days", nil, want.Inactive)
	o.flag(want.System, "--system")
	o.flag(want.NonUnique && want.UID != nil, "--non-unique")
	o.flag(want.ManageHome, "--create-home")
	o.flag(!want.ManageHome, "--no-create-home")
	if want.ManageHome {
		home, err := h.FindTarget(user.Home)
		if err != nil {
			return nil, err
		}
		if !home.Exists() {
			home.Kind, home.Perm, home.UID, home.GID = host.Directory, defaults.homePerm, user.UID, user.GID
			effects = append(effects, host.Promised(home.Path), host.Created(home, nil))
		}
	}
	return []Change{o.toChange(true, "user", want.Name, effects)}, nil
}

func modifyUser(ctx context.Context, h *host.Reader, have host.User, secrets shadow, want User) ([]Change, error) {
	user := want.over(have)
	var o options
	change(&o, "--uid", "uid", &have.UID, want.UID)
	if user.GID != have.GID {
		old := strconv.Itoa(have.GID)
		if group, err := h.Group(ctx, old); err == nil && group.Name != want.Group {
			old = group.Name
		}
		change(&o, "--gid", "group", &old, &want.Group)
	}
	change(&o, "--home", "home", &have.Home, want.Home)
	change(&o, "--shell", "shell", &have.Shell, want.Shell)
	change(&o, "--comment", "comment", &have.Comment, want.Comment)
	change(&o, "--expiredate", "expiry", (*day)(&secrets.expires), (*day)(want.Expires))
	change(&o, "--inactive", "inactive days", &secrets.inactive, want.Inactive)
	if o.args == nil {
		return nil, nil
	}
	effects := append([]host.Effect{host.Assume(strconv.Itoa(have.UID), host.User{})}, assumeUser(user)...)
	if want.Expires != nil || want.Inactive != nil {
		effects = append(effects, host.Assume(user.Name, want.overShadow(secrets)))
	}
	o.flag(want.NonUnique && user.UID != have.UID, "--non-unique")
	if user.UID != have.UID || user.GID != have.GID {
		effects = append(effects, host.Opaque{}) // usermod gives the home directory to the new ids.
	}
	if want.ManageHome && user.Home != have.Home {
		from, fromErr := h.Find(have.Home)
		to, toErr := h.Find(user.Home)
		if err := errors.Join(fromErr, toErr); err != nil {
			return nil, err
		}
		// A home that is not the user's own, such as /var or /, stays where it is.
		if from.Kind == host.Directory && from.UID == have.UID && !to.Exists() {
			o.args, o.words = append(o.args, "--move-home"), append(o.words, "moving its files")
			to.Kind, to.Perm, to.UID, to.GID = host.Directory, from.Perm, user.UID, user.GID
			effects = append(effects, host.Removed(from.Path), host.Promised(to.Path), host.Created(to, nil), host.Opaque{})
		}
	}
	return []Change{o.toChange(false, "user", want.Name, effects)}, nil
}

// RemoveUser implements [Database].
func (s ShadowUtils) RemoveUser(ctx context.Context, h *host.Reader, want User) ([]Change, error) {
	name := string(want.Name)
	have, err := h.LocalUser(ctx, name)
	if err != nil {
		return nil, unlessNoAccount(err)
	}
	defaults, err := s.defaults(h)
	if err != nil {
		return nil, err
	}
	summary := "remove the user " + name
	effects := []host.Effect{host.Assume(name, host.User{}), host.Assume(strconv.Itoa(have.UID), host.User{})}
	if own, err := h.LocalGroup(ctx, name); err == nil && defaults.ownGroup && own.GID == have.GID && len(own.Members) == 0 {
		effects = append(effects, assumeNoGroup(own)...)
	}
	var o options
	o.flag(want.Force, "--force")
	if want.ManageHome {
		home, err := h.Find(have.Home)
		if err != nil {
			return nil, err
		}
		// With --force, userdel would delete even a home such as /usr/sbin.
		if home.Kind == host.Directory && home.UID == have.UID {
			if err := h.CheckRemovable(home.Path); err != nil {
				return nil, err
			}
			o.flag(true, "--remove")
			summary, effects = summary+" and the directory "+home.Path, append(effects, host.Removed(home.Path))
		}
	}
	return []Change{{summary, tool(append(append([]string{"userdel"}, o.args...), "--", name)...), effects}}, nil
}

func unlessNoAccount(err error) error {
	if errors.Is(err, host.ErrNoAccount) {
		return nil
	}
	return err
}

// over returns user with what u declares.
func (u User) over(user host.User) host.User {
	return host.User{
		Name: user.Name, UID: valueOr(u.UID, user.UID), GID: valueOr(u.GID, user.GID),
		Comment: valueOr(u.Comment, user.Comment), Home: valueOr(u.Home, user.Home), Shell: valueOr(u.Shell, user.Shell),
	}
}

// assumeUser predicts a user under its name and its id.
func assumeUser(user host.User) []host.Effect {
	return []host.Effect{host.Assume(user.Name, user), host.Assume(strconv.Itoa(user.UID), user)}
}
