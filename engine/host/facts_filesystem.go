package host

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

type filesystemFact struct {
	ByMountpoint map[string]*mountFact `json:"by_mountpoint"`
}

type mountFact struct {
	Devices      []string `json:"devices"`
	FSType       string   `json:"fs_type"`
	MountOptions []string `json:"mount_options"`

	KBSize            factText `json:"kb_size"`
	KBUsed            factText `json:"kb_used"`
	KBAvailable       factText `json:"kb_available"`
	PercentUsed       factText `json:"percent_used"`
	TotalInodes       factText `json:"total_inodes"`
	InodesUsed        factText `json:"inodes_used"`
	InodesAvailable   factText `json:"inodes_available"`
	InodesPercentUsed factText `json:"inodes_percent_used"`
}

// diskUsage has sizes in bytes. Of what is free, available is not reserved.
type diskUsage struct{ size, free, available, inodes, freeInodes uint64 }

func (s *factSources) filesystem(ctx context.Context) (*filesystemFact, error) {
	mounts, _ := s.mounts() // Without a mount table the fact is null.
	if s.os != "linux" || len(mounts) == 0 {
		return nil, nil
	}
	type answer struct {
		mount *mountFact
		usage diskUsage
	}
	// A call on a dead mount cannot be interrupted, so each gets a goroutine
	// that can be left behind, and room for its late answer.
	answers, asked := make(chan answer, len(mounts)), 0
	fact := &filesystemFact{make(map[string]*mountFact, len(mounts))}
	for point, info := range mounts {
		mount := &mountFact{Devices: []string{info.Source}, FSType: info.FSType, MountOptions: mergedMountOptions(info)}
		fact.ByMountpoint[point] = mount
		if info.FSType != "autofs" { // Asking would mount it.
			asked++
			go func() {
				usage, _ := s.usage(point) // Without sizes they stay null.
				answers <- answer{mount, usage}
			}()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, factDeadline)
	defer cancel()
	for range asked {
		select {
		case a := <-answers:
			a.mount.setUsage(a.usage)
		case <-ctx.Done():
			return fact, nil
		}
	}
	return fact, nil
}

// mergedMountOptions lists the options as mount(8) does.
func mergedMountOptions(info *mountinfo.Info) []string {
	options := strings.Split(info.Options, ",")
	for option := range strings.SplitSeq(info.VFSOptions, ",") {
		switch {
		case option == "ro": // The file system can be read-only under a writable mount.
			options[0] = option
		case option != "rw" && option != "" && !slices.Contains(options, option):
			options = append(options, option)
		}
	}
	return options
}

// setUsage counts as df(1) does.
func (m *mountFact) setUsage(u diskUsage) {
	number := func(n uint64) factText { return factText(strconv.FormatUint(n, 10)) }
	percent := func(used, available uint64) factText {
		whole := max(used+available, 1)
		return number((100*used+whole-1)/whole) + "%"
	}
	if u.size > 0 {
		used, available := (u.size-min(u.free, u.size))>>10, u.available>>10
		m.KBSize, m.KBUsed, m.KBAvailable, m.PercentUsed = number(u.size>>10), number(used), number(available), percent(used, available)
	}
	if u.inodes > 0 {
		used := u.inodes - min(u.freeInodes, u.inodes)
		m.TotalInodes, m.InodesUsed, m.InodesAvailable = number(u.inodes), number(used), number(u.freeInodes)
		m.InodesPercentUsed = percent(used, u.freeInodes)
	}
}
