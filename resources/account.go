package resources

import (
	"context"
	"errors"
	"math"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/account"
)

func accounts() account.Database { return account.ShadowUtils{} }

func planAccountChanges(p *resource.Plan, changes []account.Change) {
	for _, change := range changes {
		p.Run(change.Summary, change.Command, change.Effects...)
	}
}

// accountAllows reports whether an action of user or group can be planned,
// given the error from looking the account up.
func accountAllows(p *resource.Plan, lookup error) (bool, error) {
	switch {
	case !errors.Is(lookup, host.ErrNoAccount):
		return lookup == nil, lookup
	case p.Action() == "create":
		return true, nil
	case p.Action() == "manage":
		p.Doubt(lookup.Error() + " now, but an earlier change may make it")
	default:
		planWithoutAccount(p, lookup, p.Action()+" the account")
	}
	return false, nil
}

// planWithoutAccount plans an action that needs an account to compare with.
// It fails, except in a why-run in which a package could bring the account.
func planWithoutAccount(p *resource.Plan, lookup error, summary string) {
	p.Missing(lookup)
	p.Doubt(lookup.Error() + " now, but an earlier change may make it")
	p.Change(summary, func(context.Context, *host.Writer) error { return lookup }, host.Inert())
}

// requireUser records a user that does not exist as missing.
func requireUser(ctx context.Context, p *resource.Plan, name string) error {
	_, err := p.Host().User(ctx, name)
	if errors.Is(err, host.ErrNoAccount) {
		p.Missing(err)
		return nil
	}
	return err
}

// accountName is the name of a user or group, and never its id.
type accountName account.Name

func (*accountName) TypeName() string { return "string" }

func (n *accountName) Decode(value any) error {
	return decodeText(value, (*account.Name)(n), account.ParseName)
}

// accountID is a uid or gid.
type accountID int

func (*accountID) TypeName() string { return "number" }

func (id *accountID) Decode(value any) error {
	if err := resource.Decode(value, (*int)(id)); err != nil || *id < 0 || int64(*id) >= math.MaxUint32 {
		return resource.Mismatch("a number from 0 to 4294967294", value)
	}
	return nil
}
