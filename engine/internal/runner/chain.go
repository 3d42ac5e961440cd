package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/converge/converge/engine/internal/compile"
	"github.com/converge/converge/engine/internal/state"
)

// chain is the resources that are sending immediate or before notifications,
// outermost first. It finds the cycles that would never end.
type chain struct {
	links []link
	// changed has the position of each resource that is sending immediate ones.
	changed map[state.Path]int
}

type link struct {
	path   state.Path
	timing compile.Timing
}

// enter adds a notifier. It fails for one that is reached again through before
// notifications alone, with nothing changed that could end the loop.
func (c *chain) enter(notifier *compile.Resource, timing compile.Timing) (leave func(), err error) {
	path := pathOf(notifier)
	for i := len(c.links) - 1; timing == compile.Before && i >= 0 && c.links[i].timing == compile.Before; i-- {
		if c.links[i].path == path {
			return nil, c.cycle("its before notifications lead back to it", i)
		}
	}
	_, again := c.changed[path]
	first := timing == compile.Immediately && !again
	if first {
		if c.changed == nil {
			c.changed = map[state.Path]int{}
		}
		c.changed[path] = len(c.links)
	}
	c.links = append(c.links, link{path, timing})
	return func() {
		if c.links = c.links[:len(c.links)-1]; first {
			delete(c.changed, path)
		}
	}, nil
}

// checkChange fails for a resource that has changed inside its own chain.
func (c *chain) checkChange(res *compile.Resource) error {
	if len(c.changed) == 0 {
		return nil
	}
	if start, inside := c.changed[pathOf(res)]; inside {
		return c.cycle("it changed again inside its own chain of immediate notifications", start)
	}
	return nil
}

func (c *chain) cycle(problem string, start int) error {
	var names []string
	for _, l := range append(slices.Clone(c.links[start:]), c.links[start]) {
		names = append(names, l.path.String())
	}
	return fmt.Errorf("%s, a cycle: %s", problem, strings.Join(names, " -> "))
}
