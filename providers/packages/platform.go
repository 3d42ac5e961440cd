package packages

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/converge/converge/engine/host"
)

// Platform is what package management needs to know of a distribution.
type Platform struct {
	// Backend is nil if the family's package manager is not supported.
	Backend          Backend
	Family, Codename string
}

type detected struct {
	sync.Once
	platform Platform
}

// Detect returns the machine's platform, from its facts.
func Detect(ctx context.Context, h *host.Reader) Platform {
	kept := host.Kept[detected](h, "")
	kept.Do(func() {
		var lsb struct{ Codename string }
		facts := host.NewFacts(h)
		for name, target := range map[string]any{"platform_family": &kept.platform.Family, "lsb": &lsb} {
			// These facts exist and do not wait, so neither call fails.
			fact, _ := facts.Get(context.WithoutCancel(ctx), name)
			_ = json.Unmarshal(fact, target)
		}
		kept.platform.Codename = lsb.Codename
		switch kept.platform.Family {
		case "debian":
			kept.platform.Backend = Apt{}
		case "rhel", "fedora", "amazon":
			kept.platform.Backend = Dnf{}
		}
	})
	return kept.platform
}
