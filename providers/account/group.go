package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/converge/converge/engine/host"
)

// SetGroup implements [Database].
func (ShadowUtils) SetGroup(ctx context.Context, h *host.Reader, want Group) ([]Change, error) {
	name := string(want.Name)
	group, err := h.Group(ctx, name)
	creates := errors.Is(err, host.ErrNoAccount)
	if err != nil && !creates {
		return nil, err
	}
	var o options
	var effects []host.Effect
	if creates {
		group = host.Group{Name: name, GID: host.PlaceholderID(name)}
		change(&o, "--gid", "gid", nil, want.GID)
		o.flag(want.System, "--system")
	} else {
		change(&o, "--gid", "gid", &group.GID, want.GID)
		if o.args == nil {
			return setMembers(group, want), nil
		}
		if effects, err = assumeRenumbered(ctx, h, group, *want.GID); err != nil {
			return nil, err
		}
	}
	if want.GID != nil {
		if other, err := h.Group(ctx, strconv.Itoa(*want.GID)); err == nil && !want.NonUnique {
			return nil, fmt.Errorf("the group %s already has the gid %d; non_unique = true would share it", other.Name, other.GID)
		}
		o.flag(want.NonUnique, "--non-unique")
		group.GID = *want.GID
	}
	return append([]Change{o.toChange(creates, "group", want.Name, append(effects, assumeGroup(group)...))}, setMembers(group, want)...), nil
}

// assumeRenumbered predicts that a group leaves its gid, and takes along the
// users whose primary group it is.
func assumeRenumbered(ctx context.Context, h *host.Reader, group host.Group, gid int) ([]host.Effect, error) {
	users, err := h.LocalUsers(ctx)
	effects := assumeNoGroup(group)
	for _, user := range users {
		if user.GID == group.GID {
			user.GID = gid
			effects = append(effects, assumeUser(user)...)
		}
	}
	return effects, err
}

// setMembers adds and removes one member at a time: replacing the whole list
// fails if a member that is to stay has no account.
func setMembers(group host.Group, want Group) []Change {
	var changes []Change
	step := func(summary, flag, member string, members []string) {
		group.Members = members
		changes = append(changes, Change{fmt.Sprintf(summary, member, group.Name), tool("gpasswd", flag, member, "--", group.Name), assumeGroup(group)})
	}
	exact := want.Members != nil && !want.Append
	for _, member := range slices.Compact(slices.Sorted(slices.Values(group.Members))) {
		if slices.Contains(want.Excluded, member) || exact && !slices.Contains(want.Members, member) {
			step("remove %s from the group %s", "--delete", member, slices.DeleteFunc(slices.Clone(group.Members), func(m string) bool { return m == member }))
		}
	}
	for _, member := range want.Members {
		if !slices.Contains(group.Members, member) {
			step("add %s to the group %s", "--add", member, append(slices.Clip(group.Members), member))
		}
	}
	return changes
}

// RemoveGroup implements [Database].
func (ShadowUtils) RemoveGroup(ctx context.Context, h *host.Reader, name Name) ([]Change, error) {
	group, err := h.LocalGroup(ctx, string(name))
	if err != nil {
		return nil, unlessNoAccount(err)
	}
	return []Change{{"remove the group " + group.Name, tool("groupdel", "--", group.Name), assumeNoGroup(group)}}, nil
}

// assumeGroup predicts a group under its name and its id.
func assumeGroup(group host.Group) []host.Effect {
	return []host.Effect{host.Assume(group.Name, group), host.Assume(strconv.Itoa(group.GID), group)}
}

func assumeNoGroup(group host.Group) []host.Effect {
	return []host.Effect{host.Assume(group.Name, host.Group{}), host.Assume(strconv.Itoa(group.GID), host.Group{})}
}
