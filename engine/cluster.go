package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/converge/converge/engine/internal/compile"
)

// Cluster is a site as a controller sees it: its nodes, and the part of it that
// each needs. Package fleet runs it on them. It is safe for concurrent use.
type Cluster struct {
	config  Config
	cluster *compile.Cluster
}

// Parcel is the part of a site that one node needs. Secrets stay encrypted.
type Parcel struct {
	// SiteFile is the name of the site file among Files.
	SiteFile string
	FS       afero.Fs
	// Files is shared between nodes, and must not be modified.
	Files []ParcelFile
	// Made has, by name, files that were made for this node, such as its table rows.
	Made map[string][]byte
}

// ParcelFile is the file From of the site's FS, under the Name that a node gives it.
type ParcelFile = compile.Parcelled

// OpenCluster reads the site file and the inventory, and compiles nothing.
func OpenCluster(ctx context.Context, config Config) (*Cluster, error) {
	config, options, err := config.compileOptions()
	if err != nil {
		return nil, err
	}
	// The controller is no node of the inventory, and needs none of the keys.
	options.NodeName, options.Decrypt = "", func([]byte) ([]byte, error) { return nil, ErrStandIn }
	cluster, err := compile.OpenCluster(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Cluster{config, cluster}, nil
}

// Identity is the absolute path of the site file.
func (c *Cluster) Identity() string { return c.config.identity() }

// Targets resolves a node range to run on. An unknown node is an error, and so
// is a range that matches nothing. The range is the command line's: ^file reads
// a file of this machine.
func (c *Cluster) Targets(nodeRange string) ([]string, error) {
	nodes, err := c.Inventory().SelectWithFiles(nodeRange, os.ReadFile)
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("the range %q matches no node", nodeRange)
	}
	return nodes, err
}

// Check returns, as a [*CompileError], the mistakes that these nodes are sure to
// have. Those that may depend on a node's facts or name are left for it to find.
func (c *Cluster) Check(nodes []string) error { return c.cluster.Check(nodes) }

// copiedTables is the folder of a [Parcel] that has the node's rows.
const copiedTables = ".tables"

// Parcel returns what a node needs of the site.
func (c *Cluster) Parcel(node string) (Parcel, error) {
	files, err := c.cluster.Parcel(node)
	if err != nil {
		return Parcel{}, err
	}
	tables, err := c.Inventory().Excerpt(node)
	made := make(map[string][]byte, len(tables))
	for name, rows := range tables {
		made[copiedTables+"/"+name] = rows
	}
	return Parcel{SiteFile: filepath.Base(c.config.Path), FS: c.config.FS, Files: files, Made: made}, err
}
