package resource

import (
	"context"
	"fmt"

	"github.com/converge/converge/engine/host"
)

// File is the wanted state of a regular file.
type File struct {
	Path string
	// Content, if nil, leaves an existing file's content and makes a new one empty.
	Content *host.Content
	Access  Access
	Backups Backups
	// Checksum is what the new content must have.
	Checksum Checksum
	// Verify sees the staged file before it replaces the old one.
	Verify []Verifier

	// Remote content is opened only to apply, and once. Opening it may return
	// [host.ErrUnchanged].
	Remote bool
	// Fetch takes the place of Content, and implies Remote.
	Fetch Fetcher
	// Edited content was made from the old content, so the next run could not
	// restore it from nothing.
	Edited bool
	// OnlyIfMissing leaves an existing file alone, whatever its state.
	OnlyIfMissing bool
	// InPlace overwrites the old file, and does not replace it atomically.
	InPlace bool
	// NoFollow makes a symbolic link at Path an obstacle. Otherwise the file
	// that it points to is managed.
	NoFollow bool
	// ForceUnlink removes an obstacle: anything that is not a regular file.
	ForceUnlink bool
}

// Verifier refuses a staged file by returning an error.
type Verifier func(ctx context.Context, h *host.Reader, staged string) error

// File plans the steps that make f true, with a diff. A correct file gets none.
func (p *Plan) File(ctx context.Context, f File) error {
	f.Remote = f.Remote || f.Fetch != nil
	have, err := p.locate(f)
	if err != nil {
		return err
	}
	if p.Sensitive() {
		p.outcome.SecretPaths = append(p.outcome.SecretPaths, have.Path)
	}
	if have.Kind != host.Regular {
		return p.createFile(ctx, f, have)
	}
	if f.OnlyIfMissing {
		return nil
	}
	attrs, err := p.Attrs(ctx, f.Access)
	if err != nil {
		return err
	}
	same, err := f.matches(p.Host().Content(have))
	if err != nil {
		return err
	}
	// A download may bring nothing new, so its attributes are a step apart.
	unsure := !same && f.Remote && f.Checksum == ""
	if same || unsure {
		if err := p.setAttrs(ctx, have, f.Access, attrs); err != nil || same {
			return err
		}
		have = attrs.On(have)
	}
	if err := attrs.CheckChange(have); err != nil {
		return err
	}
	mounts, err := p.Host().Mounts()
	if err != nil {
		return err
	}
	var notes []string
	if mounts[have.Path] != nil {
		f.InPlace = true
		notes = append(notes, "it is a bind mount, so it is rewritten in place, not atomically")
	}
	if drift := p.drift(ctx, have, f.Access, attrs); drift != "" {
		notes = append(notes, "change "+drift)
	}
	step, err := p.write("update "+have.Path, f, have, attrs.On(have), attrs)
	if err == nil {
		step.Maybe, step.Notes = unsure, append(notes, step.Notes...)
	}
	return err
}

// locate describes what f manages. What a link leads to is never an obstacle to
// remove: for a masked unit, that would be /dev/null.
func (p *Plan) locate(f File) (host.Info, error) {
	have, err := p.Host().Find(f.Path)
	if err != nil || have.Kind != host.Symlink || f.NoFollow {
		return have, err
	}
	target, err := p.follow(f.Path)
	if err == nil && target.Kind != host.Regular && target.Kind != host.Unknown {
		err = fmt.Errorf("%s is a symbolic link to the %s %s; force_unlink = true with manage_symlink_source = false would replace the link", have.Path, target.Kind, target.Path)
	}
	return target, err
}

func (f File) matches(old *host.Content) (bool, error) {
	switch {
	case f.Content == nil && f.Fetch == nil:
		return true, nil
	case !f.Remote:
		return f.Content.Equal(old)
	case f.Checksum == "":
		return false, nil
	}
	sum, err := old.SHA256()
	return Checksum(sum) == f.Checksum, err
}

func (p *Plan) createFile(ctx context.Context, f File, have host.Info) error {
	if have.Exists() && !f.ForceUnlink {
		return fmt.Errorf("%s is a %s, not a regular file; force_unlink = true would remove it", have.Path, have.Kind)
	}
	if err := p.RequireParent(have.Path); err != nil {
		return err
	}
	if have.Kind == host.Directory {
		if err := p.Host().CheckRemovable(have.Path); err != nil {
			return err
		}
	}
	if f.Access.Mode == nil && p.Sensitive() {
		f.Access.Mode = new(Mode(0o600))
	}
	attrs, err := p.Attrs(ctx, f.Access)
	if err != nil {
		return err
	}
	if f.Content == nil {
		f.Content = host.Bytes(nil)
	}
	summary := "create " + have.Path + f.Access.describe()
	if have.Exists() {
		summary += ", removing the " + string(have.Kind) + " that is there"
	}
	_, err = p.write(summary, f, have, attrs.On(p.Host().Fresh(have.Path, host.Regular)), attrs)
	return err
}

// write adds the step that turns have into want.
func (p *Plan) write(summary string, f File, have, want host.Info, attrs host.Attrs) (*Step, error) {
	var predicted *host.Content
	var diff, withheld string
	if !f.Remote {
		if err := f.Checksum.check(f.Content); err != nil {
			return nil, err
		}
		predicted = f.Content
		diff, withheld = p.diff(have, f.Content)
	}
	step := p.Change(summary, f.supply(func(ctx context.Context, w *host.Writer, content *host.Content) error {
		return w.Replace(ctx, host.Replacement{
			Path: have.Path, Content: content, Attrs: attrs, Backups: int(f.Backups), InPlace: f.InPlace,
			Compared: !f.Remote && !f.Edited && !f.OnlyIfMissing,
			Check:    f.checker(ctx, w, have),
		})
	}), host.Created(want, predicted))
	if step.Diff = diff; withheld != "" {
		step.Notes = []string{"no diff: " + withheld}
	}
	return step, nil
}

// checker returns what must pass between staging and renaming, or nil.
func (f File) checker(ctx context.Context, w *host.Writer, have host.Info) func(host.Info) error {
	if !f.Remote && f.Verify == nil && have.Kind != host.Directory {
		return nil
	}
	return func(staged host.Info) error {
		h := w.Reader()
		if f.Remote {
			if err := f.Checksum.check(h.Content(staged)); err != nil {
				return err
			}
			if have.Kind == host.Regular {
				if same, err := h.Content(staged).Equal(h.Content(have)); err != nil {
					return err
				} else if same {
					return host.ErrUnchanged
				}
			}
		}
		for _, verify := range f.Verify {
			if err := verify(ctx, h, staged.Path); err != nil {
				return fmt.Errorf("the new content of %s was refused, and nothing was changed: %w", have.Path, err)
			}
		}
		if have.Kind == host.Directory {
			return w.RemoveAll(have.Path)
		}
		return nil
	}
}

// check fails if c is set and is not the digest of content.
func (c Checksum) check(content *host.Content) error {
	if c == "" {
		return nil
	}
	sum, err := content.SHA256()
	if err == nil && Checksum(sum) != c {
		err = fmt.Errorf("the content has the SHA-256 checksum %s, and not the declared %s", sum, c)
	}
	return err
}
