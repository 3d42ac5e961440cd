package resources

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/xcat"
)

func postscriptsType() *resource.Type {
	return resource.Define[postscripts]("postscripts",
		"Copies a folder of xCAT postscripts, renders mypostscript from the tables, and runs the node's scripts. A script that fails does not stop the others, and fails the resource.",
		"run: Runs the scripts that are new, have changed or failed last time. A change in mypostscript's variables counts for all.",
		"rerun: Runs every script.",
		"sync: Only copies the folder, for instance into a diskless image.",
	).WithExample(`
postscripts "boot" {
  source  = "postscripts"
  scripts = ["syslog", "setupntp -s"]
}`)
}

type postscripts struct {
	Source      string        `attr:"source,site" default:"postscripts" doc:"Folder of the site that has the scripts. Its mypostscript.tmpl, if any, replaces the default template."`
	Destination resource.Path `attr:"destination" default:"/xcatpost" doc:"Directory to copy to, and in which the scripts run."`
	Purge       bool          `attr:"purge" doc:"Delete everything in the destination that the source does not have."`
	Scripts     []string      `attr:"scripts" doc:"What to run instead of the tables' lists. Each is a script with its arguments, or a marker such as \"defaults-postscripts-start-here\"."`
	Lists       []string      `attr:"lists" default:"[\"postscripts\", \"postbootscripts\"]" enum:"postscripts,postbootscripts" doc:"Which of the tables' lists to run."`
	LogFile     resource.Path `attr:"log_file" default:"/var/log/xcat/xcat.log" doc:"File to which the scripts' output is added."`
	Timeout     time.Duration `attr:"timeout" default:"1h" doc:"When to end a script and all that it started."`
	Updatenode  bool          `attr:"updatenode" doc:"Run as under xCAT's updatenode: with UPDATENODE=1, and its log label."`

	folder   fs.FS
	script   xcat.Script
	preamble string
	entries  []xcat.Entry
}

func (r *postscripts) Prepare(env resource.Env) (err error) {
	if !env.Known("source") {
		return nil
	}
	if r.folder, err = env.Folder(r.Source); err != nil || env.Only("sync") {
		return err
	}
	template, err := loadPostscriptTemplate(env, r.folder)
	if err != nil {
		return err
	}
	if r.script, err = template.Render(env.Node().Name); r.script.Private {
		env.Conceal(r.script.Secrets...)
	}
	if err != nil {
		return err
	}
	program, err := template.Split(env.Node().Name, r.script)
	if r.preamble = program.Preamble; err != nil {
		return err
	}
	return r.choose(program)
}

func loadPostscriptTemplate(env resource.Env, folder fs.FS) (*xcat.Template, error) {
	return xcat.Load(xcat.Site{
		Inventory: env.Inventory(), Folder: folder, Resolve: xcat.Resolve,
		Function: func(name string) (xcat.Function, error) { return env.Function(name) },
	})
}

// choose sets the entries to run.
func (r *postscripts) choose(program xcat.Program) error {
	for _, list := range []string{xcat.Postscripts, xcat.Postbootscripts} {
		if r.Scripts == nil && slices.Contains(r.Lists, list) {
			r.entries = append(r.entries, program.List(list)...)
		}
	}
	var absent []string
	for _, text := range r.Scripts {
		entries, isMarker := program.Section(strings.TrimSpace(text))
		if words := strings.Fields(text); len(words) == 0 {
			return resource.Invalid("scripts", "an entry is empty")
		} else if !isMarker {
			if entries = []xcat.Entry{{Words: words, List: xcat.Postscripts}}; !r.has(words[0]) {
				absent = append(absent, words[0])
			}
		}
		r.entries = append(r.entries, entries...)
	}
	if absent != nil {
		return resource.Invalid("scripts", "the folder %s has no script %s", r.Source, strings.Join(absent, " or "))
	}
	return nil
}

func (r *postscripts) has(script string) bool {
	info, err := fs.Stat(r.folder, path.Clean(script))
	return err == nil && info.Mode().IsRegular()
}

// Renderer implements [resource.NodeRenderer]. It does without a folder, for the
// nodes that declare no postscripts.
func (r *postscripts) Renderer(env resource.Env) (resource.RenderFunc, error) {
	if env.Only("sync") {
		return nil, nil
	} else if !env.Known("source") {
		return nil, errors.New("the source of the postscripts is known only on the node")
	}
	folder, err := env.Folder(r.Source)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	template, err := loadPostscriptTemplate(env, folder)
	if err != nil {
		return nil, err
	}
	return func(node string) (resource.Rendered, error) {
		script, err := template.Render(node)
		return resource.Rendered{Text: script.Text, Private: script.Private}, err
	}, nil
}

func (r *postscripts) Plan(ctx context.Context, _ *host.Reader, p *resource.Plan) error {
	if err := r.planSync(ctx, p); err != nil || p.Action() == "sync" {
		return err
	}
	mode := resource.Mode(0o755)
	if p.Sensitive() {
		mode = 0o700
	}
	if err := p.File(ctx, resource.File{
		Path: string(r.Destination) + "/" + renderedPostscript, Content: host.Bytes(r.script.Text), Access: resource.Access{Mode: &mode},
	}); err != nil {
		return err
	}
	return r.planRun(ctx, p)
}

const renderedPostscript = "mypostscript"

func (r *postscripts) planSync(ctx context.Context, p *resource.Plan) error {
	entries, err := listTree(r.folder, ".")
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry treeEntry) bool { return entry.name == renderedPostscript })
	destination := string(r.Destination)
	err = p.Directory(ctx, resource.Directory{Path: destination, Parents: true})
	if err == nil && r.Purge {
		err = (&remoteDirectory{}).planPurge(p, destination, append(slices.Clip(entries), treeEntry{name: renderedPostscript, content: host.Bytes(nil)}))
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		mode := resource.Mode(0o755)
		if slices.Contains([]string{"_xcat", "_ssh", "ca", "hostkeys"}, entries[i].name) {
			mode = 0o600 // xCAT keeps keys in these.
		}
		tree := &remoteDirectory{FilesMode: &mode, Overwrite: true, Purge: r.Purge}
		if target := destination + "/" + entries[i].name; entries[i].content != nil {
			err = p.File(ctx, tree.file(p, target, entries[i].content))
		} else {
			err = tree.planSubdirectory(ctx, p, target, entries[i].children)
		}
	}
	return err
}
