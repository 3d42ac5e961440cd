// Package resource is the API for writing resource types, built in or not.
//
// A type is one struct. Its tags are the schema that decoding, validation and
// the reference all use, and its Plan method says what differs on the machine:
//
//	var Type = resource.Define[Motd]("motd", "Sets the login message.")
//
//	type Motd struct {
//		Text string `attr:"text,required" doc:"Message shown at login."`
//		Path string `attr:"path" default:"/etc/motd" doc:"File to write."`
//	}
//
//	func (m Motd) Plan(ctx context.Context, h *host.Reader, p *resource.Plan) error {
//		return p.File(ctx, resource.File{Path: m.Path, Content: host.Bytes([]byte(m.Text))})
//	}
//
// Guards, retries, notifications and why-run belong to the engine.
package resource

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/inventory"
)

// Resource is one declaration, decoded.
type Resource interface {
	// Plan adds to p the steps that p.Action() needs; none means up to date. It
	// only reads, does not modify its receiver, and may be called many times
	// and concurrently with the plans of other resources.
	Plan(ctx context.Context, h *host.Reader, p *Plan) error
}

// Validator is a [Resource] with rules that span properties. Validate is
// called once every property is known: at compile time unless one reads the host.
type Validator interface {
	Validate() error
}

// Preparer is a [Resource] that reads its cookbook. Prepare is called at
// compile time, so that a missing file stops the run before it starts. If a
// property reads the host, it is called again, on a new value, before Plan.
type Preparer interface {
	Prepare(Env) error
}

// GuardContext is a [Resource] whose command guards run as its own command
// would. The fields that it reads need the guard option in their attr tag.
type GuardContext interface {
	// Guard returns the command that runs a guard's command line.
	Guard(line string) host.Command
}

// Env is the site around a resource.
type Env interface {
	Site
	// Node is the node being converged.
	Node() inventory.Node
	// Known reports whether these properties have their values yet. At compile
	// time, one that reads the host does not.
	Known(properties ...string) bool
	// Only reports whether the resource can be asked for no other action, by its
	// declaration or by a notification.
	Only(action string) bool
	// Declares reports whether action is among those of the declaration.
	Declares(action string) bool
	// File returns a file from the cookbook's files folder.
	File(Source) (*host.Content, error)
	// Tree returns a folder from the cookbook's files folder.
	Tree(Source) (fs.FS, error)
	// Render renders a file from the cookbook's templates folder. A secret in
	// the result makes the resource sensitive. If the template reads the host,
	// Render returns nil at compile time and the resource is prepared again.
	Render(Source, Variables) (*host.Content, error)
	// Resources lists every compiled resource of the run, so that a provider
	// can ask about all of them at once. It is for Plan.
	Resources() iter.Seq[Resource]
}

// Source names a file of a cookbook.
type Source struct {
	// Cookbook defaults to the one that holds the declaration.
	Cookbook string
	// Names are tried in order. A single name is looked for in host-FQDN,
	// PLATFORM-VERSION, PLATFORM and default first, as in Chef.
	Names []string
	// Local makes the name of a template a path on the machine.
	Local bool
}

// Variables is the type of a property that holds a template's variables. The
// values keep their sensitivity, so only [Env.Render] can read them.
type Variables struct{ Opaque any }

// PropertyError is a mistake that the engine should show at one property.
type PropertyError struct {
	Property string
	Err      error
}

func (e *PropertyError) Error() string { return e.Err.Error() }
func (e *PropertyError) Unwrap() error { return e.Err }

// Invalid returns a [PropertyError] formatted by [fmt.Errorf].
func Invalid(property, format string, args ...any) error {
	return &PropertyError{property, fmt.Errorf(format, args...)}
}

// ID is the address of a resource, written type[name].
type ID struct{ Type, Name string }

func (id ID) String() string { return id.Type + "[" + id.Name + "]" }

// ParseID reads an address.
func ParseID(address string) (ID, error) {
	kind, rest, _ := strings.Cut(address, "[")
	name, closed := strings.CutSuffix(rest, "]")
	if kind == "" || !closed {
		return ID{}, fmt.Errorf("%q is not an address; write type[name], such as service[nginx]", address)
	}
	return ID{kind, name}, nil
}
