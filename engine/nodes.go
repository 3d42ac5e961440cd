package engine

import (
	"fmt"

	"github.com/converge/converge/engine/inventory"
	"github.com/converge/converge/engine/resource"
)

// Inventory returns the nodes and their tables. It is only to be read.
func (c *Cluster) Inventory() *inventory.Inventory { return c.cluster.Inventory() }

// RenderEach calls visit, concurrently, with the file that each node's first
// resource of a type renders, with this machine's facts. A node that has no such
// resource gets the file of one with only its defaults. The type must be a
// [resource.NodeRenderer].
func (c *Cluster) RenderEach(typeName string, nodes []string, visit func(node string, _ resource.Rendered) error) error {
	for _, t := range c.config.Types {
		if _, renders := t.New().(resource.NodeRenderer); renders && t.Name == typeName {
			return c.cluster.RenderEach(t, c.config.Decrypt, nodes, visit)
		}
	}
	return fmt.Errorf("there is no resource type %s that renders a file for each node", typeName)
}
