package resources

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/providers/pattern"
)

// mounted is what is on a mount point. Without a source, nothing is.
type mounted struct {
	source string
	// options are as the kernel shows them, or as declared if predicted.
	options   string
	predicted bool
	// wanted says that it is the declared device, or that none is declared.
	wanted bool
}

func mountedAt(ctx context.Context, h *host.Reader, want fstabEntry) (mounted, error) {
	if entry, ok := host.Assumed[fstabEntry](h, want.point); ok {
		return mounted{entry.source, entry.options, true, entry.source != "" && (want.source == "" || want.source == entry.source)}, nil
	}
	mounts, err := h.Mounts()
	live := mounts[want.point]
	// An automount point is only the promise of a mount.
	if err != nil || live == nil || live.FSType == "autofs" {
		return mounted{}, err
	}
	// The file system's own rw says nothing of a mount that is read-only.
	_, own, _ := strings.Cut(live.VFSOptions, ",")
	have := mounted{source: live.Source, options: strings.Trim(live.Options+","+own, ",")}
	have.wanted, err = isMountOf(ctx, h, live, want)
	return have, err
}

var sourceTag = pattern.Lazy(`^(PART)?(UUID|LABEL)=`)

// isMountOf knows a device under any of its names.
func isMountOf(ctx context.Context, h *host.Reader, live *mountinfo.Info, want fstabEntry) (bool, error) {
	_, source, _ := strings.Cut(want.source, "#") // The old form of FUSE: sshfs#host:/path.
	if want.source == "" || sameSource(live.Source, want.source) || source != "" && sameSource(live.Source, source) {
		return true, nil
	}
	if sourceTag().MatchString(want.source) {
		const notFound = 1
		found, err := h.Query(ctx, host.Command{Args: []string{"findfs", want.source}, Dir: "/", Returns: []int{0, notFound}})
		if want.source = strings.TrimSpace(string(found.Stdout)); err != nil || want.source == "" {
			return false, err
		}
	}
	if !want.sourceIsPath() {
		// A file system without a device, such as tmpfs, takes any word as its source.
		return live.FSType == want.fstype && (live.Source == live.FSType || live.Source == "none" || want.source == want.fstype || want.source == "none"), nil
	}
	device, err := h.FindTarget(want.source)
	if err != nil || !device.Exists() {
		return false, err
	}
	if want.isBind() {
		point, err := h.Stat(want.point)
		return point.SameFile(device), err
	}
	// What follows is looked for where it may not be.
	block, _ := h.Stat(fmt.Sprintf("/sys/dev/block/%d:%d", live.Major, live.Minor))
	image, _ := h.ReadFile(block.Path + "/loop/backing_file")
	shown, _ := h.Stat(live.Source)
	return shown.SameFile(device) || strings.TrimSpace(string(image)) == device.Path ||
		device.Kind == host.Device && filepath.Base(block.Path) == filepath.Base(device.Path), nil
}

// mountRecord says what the kernel showed after a mount with some options. It
// rewrites and hides options, so they cannot always be compared directly. The
// declared ones are kept as a digest, since they may hold a password.
type mountRecord struct{ Declared, Shown string }

func newMountRecord(want fstabEntry, have mounted) mountRecord {
	return mountRecord{fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(kernelOptions(want.options), ",")))), have.options}
}

func recordMount(ctx context.Context, w *host.Writer, want fstabEntry) error {
	have, err := mountedAt(ctx, w.Reader(), want)
	if err != nil {
		return err
	}
	if have.source == "" {
		// With nofail, mount succeeds although the device is not there.
		w.Note("mount succeeded, but mounted nothing")
		return host.ErrUnchanged
	}
	return host.SaveRecord(w, "mount", want.point, newMountRecord(want, have))
}

func (m mounted) hasOptions(h *host.Reader, want fstabEntry) (bool, error) {
	if m.predicted {
		return m.options == want.options, nil
	}
	now := newMountRecord(want, m)
	last, found, err := host.LoadRecord[mountRecord](h, "mount", want.point)
	if err != nil || found && last.Shown == now.Shown {
		return last == now, err
	}
	return showsOptions(m.options, want), nil
}

// showsOptions reports whether the kernel shows every declared option, and no
// restriction that is not declared. A bind mount inherits restrictions.
func showsOptions(shown string, want fstabEntry) bool {
	have, declared := kernelOptions(shown), kernelOptions(want.options)
	for _, restriction := range []string{"ro", "nosuid", "nodev", "noexec"} {
		if slices.Contains(have, restriction) && !slices.Contains(declared, restriction) && !want.isBind() {
			return false
		}
	}
	return !slices.ContainsFunc(declared, func(option string) bool { return !slices.Contains(have, option) })
}

var (
	// unshownOption matches the kernel's defaults and what only mount(8) or systemd reads.
	unshownOption = pattern.Lazy(`^(|defaults|rw|suid|dev|exec|async|atime|(no)?auto|nouser|nofail|_netdev|r?bind|loop|[xX]-.*|comment=.*)$`)
	sizeOption    = pattern.Lazy(`(?i)^size=(\d{1,9})([kmgt])$`)
)

// kernelOptions returns the options that the kernel would show, in its spelling.
func kernelOptions(options string) []string {
	kept := slices.DeleteFunc(strings.Split(options, ","), unshownOption().MatchString)
	for i, option := range kept {
		if size := sizeOption().FindStringSubmatch(option); size != nil {
			number, _ := strconv.ParseUint(size[1], 10, 64)
			kept[i] = fmt.Sprintf("size=%dk", number<<(10*strings.Index("kmgt", strings.ToLower(size[2]))))
		} else if mode, ok := strings.CutPrefix(option, "mode=0"); ok {
			kept[i] = "mode=" + mode
		}
	}
	slices.Sort(kept)
	return kept
}
