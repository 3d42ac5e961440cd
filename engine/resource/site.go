package resource

import (
	"io/fs"

	"github.com/converge/converge/engine/inventory"
)

// Site is the part of [Env] that is beyond a resource's cookbook.
type Site interface {
	// Inventory returns the nodes and their tables. It is only to be read.
	Inventory() *inventory.Inventory
	// Folder returns a folder of the site; see the site option of a [Property].
	Folder(name string) (fs.FS, error)
	// Function returns a function of the site's libraries.
	Function(name string) (Function, error)
	// Conceal makes the resource sensitive, and hides these texts wherever they
	// would show. It is for Prepare.
	Conceal(secrets ...string)
}

// Function calls a function of one argument on behalf of a node: the one being
// converged, or that of a [RenderFunc]. It is safe for concurrent use.
type Function func(node, argument string) (result string, secret bool, err error)

// NodeRenderer is a [Resource] whose file a controller can render for many nodes
// without compiling the site for each.
type NodeRenderer interface {
	// Renderer returns nil if the declaration renders no file, and an error if a
	// property that the file depends on is not [Env.Known].
	Renderer(Env) (RenderFunc, error)
}

// RenderFunc renders a file for any node. It is safe for concurrent use.
type RenderFunc func(node string) (Rendered, error)

// Rendered is the file of one node.
type Rendered struct {
	Text []byte
	// Private is set if it holds a secret.
	Private bool
}
