package resources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/account"
)

func sshAuthorizedKeyType() *resource.Type {
	return resource.Define[authorizedKey]("ssh_authorized_key", "Manages one key in a user's authorized_keys, and leaves the file's other lines alone.",
		"create: Adds the key, or updates the options and comment of its line.",
		"delete: Deletes every line that holds the key.",
	).WithExample(`
ssh_authorized_key "the build server" {
  user    = "deploy"
  key     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f ci@build"
  options = ["restrict", "command=/opt/app/bin/deploy"]
}`)
}

type authorizedKey struct {
	User    resource.Account `attr:"user,required" doc:"User that the key may log in as."`
	Key     publicKey        `attr:"key,required" doc:"The public key, as in its .pub file. A line is known by the key's data, whatever its comment."`
	Options keyOptions       `attr:"options" doc:"Restrictions, each NAME or NAME=VALUE, such as \"from=10.0.0.0/8\". Values are quoted for you. The line has no others."`
	Comment string           `attr:"comment" doc:"Comment in place of the key's own. If neither has one, the line keeps its comment."`
	Path    resource.Path    `attr:"path" doc:"File to edit in place of ~/.ssh/authorized_keys. Its directory must exist, and a file that exists keeps its owner and mode."`
}

func (k *authorizedKey) Validate() error { return oneLine("comment", k.Comment) }

func (k *authorizedKey) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
	user, err := h.User(ctx, string(k.User))
	creates := p.Action() == "create"
	if errors.Is(err, host.ErrNoAccount) {
		if creates {
			planWithoutAccount(p, err, "authorize the key")
		}
		return nil
	} else if err != nil {
		return err
	}
	path := cmp.Or(string(k.Path), user.Home+"/.ssh/authorized_keys")
	group := strconv.Itoa(user.GID)
	if primary, err := h.Group(ctx, group); err == nil {
		group = primary.Name
	}
	access := resource.Access{Owner: k.User, Group: resource.Account(group), Mode: new(resource.Mode(0o700))}
	if creates && k.Path == "" {
		if err := p.Directory(ctx, resource.Directory{Path: filepath.Dir(path), Access: access}); err != nil {
			return err
		}
	}
	have, err := p.Host().Find(path)
	if err != nil {
		return err
	}
	if err := refuseForeignLink(h, have, user); err != nil {
		return err
	}
	f := resource.File{Path: path}
	if creates && (!have.Exists() || k.Path == "" && have.Kind == host.Regular) {
		f.Access, f.Access.Mode = access, new(resource.Mode(0o600))
	}
	key := account.Key(k.Key)
	key.Options, key.Comment = cmp.Or(string(k.Options), key.Options), cmp.Or(strings.TrimSpace(k.Comment), key.Comment)
	return editText(ctx, p, f, func(text string) string {
		if !creates {
			return withoutEntry(text, key.In)
		}
		return withEntry(text, key.String(), key.In)
	})
}

// refuseForeignLink keeps a user from being given another's file through a hard
// link. The host refuses the same through a symbolic link.
func refuseForeignLink(h *host.Reader, file host.Info, user host.User) error {
	linked, err := h.HasOtherNames(file)
	if linked && file.UID != user.UID {
		return fmt.Errorf("refusing to edit %s: it is a hard link to a file that %s does not own", file.Path, user.Name)
	}
	return err
}

type publicKey account.Key

func (*publicKey) TypeName() string { return "string" }

func (k *publicKey) Decode(value any) error {
	return decodeText(value, (*account.Key)(k), account.ParseKey)
}

type keyOptions string

func (*keyOptions) TypeName() string { return "list(string)" }

func (o *keyOptions) Decode(value any) error {
	var options []string
	if err := resource.Decode(value, &options); err != nil {
		return err
	}
	joined, err := account.JoinKeyOptions(options)
	*o = keyOptions(joined)
	return err
}
