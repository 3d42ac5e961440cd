package resources

import (
	"context"
	"slices"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/account"
)

func groupType() *resource.Type {
	return resource.Define[groupResource]("group", "Manages a local group and its members.",
		"create: Creates the group, or updates it.",
		"remove: Removes the group. It fails while that is a user's primary group.",
		"modify: Updates the group, and fails if it does not exist.",
		"manage: Updates the group if it exists.",
	).WithExample(`
group "adm" {
  members = ["deploy"]
  append  = true
}`)
}

type groupResource struct {
	Name      accountName   `attr:"group_name,name" doc:"Name of the group."`
	GID       *accountID    `attr:"gid" doc:"Its number. If unset, a new group gets a free one."`
	Members   []accountName `attr:"members" doc:"Its members, in any order; all others are removed, unless append is set. If unset, members are left alone."`
	Excluded  []accountName `attr:"excluded_members" doc:"Users that must not be members."`
	Append    bool          `attr:"append" doc:"Keep the members that are not listed."`
	System    bool          `attr:"system" doc:"Give a new group a number from the system range."`
	NonUnique bool          `attr:"non_unique" doc:"Allow a gid that another group has."`
}

func (g *groupResource) Validate() error {
	for _, member := range g.Members {
		if slices.Contains(g.Excluded, member) {
			return resource.Invalid("excluded_members", "%s is in both members and excluded_members", member)
		}
	}
	return nil
}

func (g *groupResource) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	changes, err := g.changes(ctx, h, p)
	planAccountChanges(p, changes)
	return err
}

func (g *groupResource) changes(ctx context.Context, h *host.Reader, p *resource.Plan) ([]account.Change, error) {
	if p.Action() == "remove" {
		return accounts().RemoveGroup(ctx, h, account.Name(g.Name))
	}
	have, err := h.Group(ctx, string(g.Name))
	if proceed, err := accountAllows(p, err); !proceed {
		return nil, err
	}
	want := account.Group{Name: account.Name(g.Name), GID: (*int)(g.GID), Append: g.Append, System: g.System, NonUnique: g.NonUnique}
	if g.Members != nil {
		want.Members = []string{}
	}
	for _, member := range g.Members {
		want.Members = append(want.Members, string(member))
		if !slices.Contains(have.Members, string(member)) {
			if err := requireUser(ctx, p, string(member)); err != nil {
				return nil, err
			}
		}
	}
	for _, member := range g.Excluded {
		want.Excluded = append(want.Excluded, string(member))
	}
	return accounts().SetGroup(ctx, h, want)
}
