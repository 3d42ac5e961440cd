package resources

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/account"
)

func userType() *resource.Type {
	return resource.Define[userResource]("user", "Manages a local user. Only the properties that are set are compared.",
		"create: Creates the user, or updates it.",
		"remove: Removes the user, and with manage_home its home directory.",
		"modify: Updates the user, and fails if it does not exist.",
		"manage: Updates the user if it exists.",
		"lock: Locks its password. SSH keys still work; expire_date stops those too.",
		"unlock: Unlocks its password, if it has one.",
	).WithExample(`
user "deploy" {
  comment     = "Deploys the application"
  shell       = "/bin/bash"
  manage_home = true
}`)
}

type userResource struct {
	Name       accountName      `attr:"username,name" doc:"Name of the user."`
	UID        *accountID       `attr:"uid" doc:"Its number. If unset, a new user gets a free one."`
	Group      resource.Account `attr:"gid" alias:"group" doc:"Its primary group, which must exist. If unset, a new user gets a group of its own name. Other groups are joined with the group type."`
	Home       *string          `attr:"home" doc:"Its home directory, which is made only with manage_home."`
	Shell      *string          `attr:"shell" doc:"Its login shell."`
	Comment    *string          `attr:"comment" doc:"Its full name or description."`
	Password   *string          `attr:"password,sensitive" doc:"Hash of its password, as \"openssl passwd -6\" prints it. A locked password stays locked."`
	System     bool             `attr:"system" doc:"Give a new user a number from the system range."`
	ManageHome bool             `attr:"manage_home" doc:"Make the home directory with a new user, move it when home changes, and delete it on remove."`
	NonUnique  bool             `attr:"non_unique" doc:"Allow a uid that another user has."`
	Force      bool             `attr:"force" doc:"Remove the user even while it has processes."`
	ExpireDate *expiryDate      `attr:"expire_date" doc:"Day on which the account is disabled, as YYYY-MM-DD, or \"\" for never."`
	Inactive   *int             `attr:"inactive" doc:"Days after its password expires until the account is disabled, or -1 for never."`
}

func (u *userResource) Validate() error {
	field := func(property string, value *string) error {
		if value != nil && strings.ContainsAny(*value, ":\n\r\x00") {
			return resource.Invalid(property, "%s cannot hold a colon or a line break", property)
		}
		return nil
	}
	switch {
	case u.Home != nil && !filepath.IsAbs(*u.Home):
		return resource.Invalid("home", "home must be an absolute path")
	case u.Password != nil && *u.Password == "":
		return resource.Invalid("password", `an empty password would let anyone log in; "*" allows no password at all`)
	case u.Inactive != nil && *u.Inactive < account.Never:
		return resource.Invalid("inactive", "inactive must be a number of days, or -1")
	}
	return errors.Join(field("home", u.Home), field("shell", u.Shell), field("comment", u.Comment), field("password", u.Password))
}

func (u *userResource) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	changes, err := u.changes(ctx, h, p)
	planAccountChanges(p, changes)
	return err
}

func (u *userResource) changes(ctx context.Context, h *host.Reader, p *resource.Plan) ([]account.Change, error) {
	want := account.User{
		Name: account.Name(u.Name), UID: (*int)(u.UID), Group: string(u.Group),
		Comment: u.Comment, Home: u.Home, Shell: u.Shell, Password: u.Password,
		Expires: (*int)(u.ExpireDate), Inactive: u.Inactive,
		System: u.System, ManageHome: u.ManageHome, NonUnique: u.NonUnique, Force: u.Force,
	}
	if p.Action() == "remove" {
		return accounts().RemoveUser(ctx, h, want)
	}
	_, err := h.User(ctx, string(u.Name))
	if proceed, err := accountAllows(p, err); !proceed {
		return nil, err
	}
	if p.Action() == "lock" || p.Action() == "unlock" {
		return accounts().SetLock(h, want.Name, p.Action() == "lock")
	}
	if u.Group != "" {
		if want.GID, err = u.primaryGroup(ctx, h, p); err != nil {
			return nil, err
		}
	}
	return accounts().SetUser(ctx, h, want)
}

func (u *userResource) primaryGroup(ctx context.Context, h *host.Reader, p *resource.Plan) (*int, error) {
	if _, err := h.Group(ctx, string(u.Group)); errors.Is(err, host.ErrNoAccount) {
		p.Missing(err) // Unlike a file's, it must exist even if it is a number.
		return new(host.PlaceholderID(string(u.Group))), nil
	}
	gid, err := h.GID(ctx, string(u.Group))
	return &gid, err
}

// expiryDate is a date in days since 1970.
type expiryDate int

func (*expiryDate) TypeName() string { return "string" }

func (d *expiryDate) Decode(value any) error {
	return decodeText(value, (*int)(d), account.ParseExpiry)
}
