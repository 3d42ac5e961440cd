package resources

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
)

func remoteDirectoryType() *resource.Type {
	return resource.Define[remoteDirectory]("remote_directory",
		"Copies a folder of a cookbook, byte for byte. owner, group and mode are for the directory and the subdirectories that it makes.",
		"create: Copies the files that differ.",
		"create_if_missing: Copies only the files that are not there.",
		"delete: Deletes the directory and all that is in it.",
	).WithExample(`
remote_directory "/etc/app/conf.d" {
  source      = "conf.d"
  files_group = "www-data"
  files_mode  = "0640"
  purge       = true
}`)
}

type remoteDirectory struct {
	Path     resource.Path `attr:"path,name" doc:"Directory to copy to."`
	Source   []string      `attr:"source" doc:"Folder in the cookbook's files folder; of a list, the first that exists. The default is the base name of the path."`
	Cookbook string        `attr:"cookbook" doc:"Cookbook that has the folder, if not the one that declares the resource."`
	resource.Access
	FilesOwner  resource.Account `attr:"files_owner" doc:"User that owns the files. If unset, it is left as it is."`
	FilesGroup  resource.Account `attr:"files_group" doc:"Group that owns the files. If unset, it is left as it is."`
	FilesMode   *resource.Mode   `attr:"files_mode" doc:"Permissions of the files. The default is \"0644\", or \"0600\" if the resource is sensitive. Those in the cookbook are not copied."`
	FilesBackup resource.Backups `attr:"files_backup" default:"5" doc:"How many old versions of each replaced or purged file to keep in the state directory."`
	verified
	Overwrite bool `attr:"overwrite" default:"true" doc:"Replace the files that differ. If false, create is like create_if_missing."`
	Purge     bool `attr:"purge" doc:"Delete everything in the directory that the cookbook's folder does not have."`
	Recursive bool `attr:"recursive" default:"true" doc:"Make missing parents, with the default owner and mode."`

	tree fs.FS
}

func (r *remoteDirectory) Prepare(env resource.Env) (err error) {
	if source, ok := cookbookSource(env, r.Source, r.Cookbook, filepath.Base(string(r.Path))); ok {
		r.tree, err = env.Tree(source)
	}
	return err
}

func (r *remoteDirectory) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	if p.Action() == "delete" {
		return deleteDirectory(p, string(r.Path), true)
	}
	entries, err := listTree(r.tree, ".")
	if err != nil {
		return fmt.Errorf("read the cookbook's folder: %w", err)
	}
	if err := p.Directory(ctx, resource.Directory{Path: string(r.Path), Access: r.Access, Parents: r.Recursive}); err != nil {
		return err
	}
	return r.planEntries(ctx, p, string(r.Path), entries)
}

// treeEntry is a file with content, or else a folder with children.
type treeEntry struct {
	name     string
	content  *host.Content
	children []treeEntry
}

// listTree follows symbolic links, and leaves out the folders that hold no file.
func listTree(tree fs.FS, dir string) (entries []treeEntry, err error) {
	found, err := fs.ReadDir(tree, dir)
	if err != nil {
		return nil, err
	}
	for _, item := range found {
		entry, source := treeEntry{name: item.Name()}, path.Join(dir, item.Name())
		switch info, err := fs.Stat(tree, source); {
		case err != nil:
			return nil, err
		case info.Mode().IsRegular():
			entry.content = host.Stream(info.Size(), func() (io.ReadCloser, error) { return tree.Open(source) })
		case !info.IsDir():
			return nil, fmt.Errorf("%s is neither a regular file nor a folder", source)
		default:
			if entry.children, err = listTree(tree, source); err != nil {
				return nil, err
			}
		}
		if entry.content != nil || entry.children != nil {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (r *remoteDirectory) planEntries(ctx context.Context, p *resource.Plan, dir string, entries []treeEntry) (err error) {
	if r.Purge {
		err = r.planPurge(p, dir, entries)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if target := dir + "/" + entries[i].name; entries[i].content != nil {
			err = p.File(ctx, r.file(p, target, entries[i].content))
		} else {
			err = r.planSubdirectory(ctx, p, target, entries[i].children)
		}
	}
	return err
}

func (r *remoteDirectory) planSubdirectory(ctx context.Context, p *resource.Plan, dir string, entries []treeEntry) error {
	have, err := p.Host().FindTarget(dir)
	if err == nil && have.Kind != host.Directory {
		err = p.Directory(ctx, resource.Directory{Path: dir, Access: r.Access})
	}
	if err != nil {
		return err
	}
	return r.planEntries(ctx, p, dir, entries)
}

func (r *remoteDirectory) file(p *resource.Plan, target string, content *host.Content) resource.File {
	mode := r.FilesMode
	if mode == nil && p.Sensitive() {
		mode = new(resource.Mode(0o600))
	} else if mode == nil {
		mode = new(resource.Mode(0o644))
	}
	return resource.File{
		Path: target, Content: content, Access: resource.Access{Owner: r.FilesOwner, Group: r.FilesGroup, Mode: mode},
		Backups: r.FilesBackup, Verify: r.verifiers(p), OnlyIfMissing: !r.Overwrite || p.Action() == "create_if_missing",
	}
}

// planPurge deletes what is in dir and is not the kind of thing that entries
// has under its name. So no symbolic link is left to lead the purge outside.
func (r *remoteDirectory) planPurge(p *resource.Plan, dir string, entries []treeEntry) error {
	wanted := make(map[string]host.Kind, len(entries))
	for _, entry := range entries {
		if wanted[entry.name] = host.Directory; entry.content != nil {
			wanted[entry.name] = host.Regular
		}
	}
	names, err := p.Host().ReadDir(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		var have host.Info
		if have, err = p.Host().Find(dir + "/" + names[i]); err == nil && have.Kind != wanted[names[i]] {
			err = p.Delete(have, r.FilesBackup)
		}
	}
	return err
}
