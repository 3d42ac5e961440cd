package host

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// HasOtherNames reports whether the regular file that info describes is also
// hard-linked elsewhere.
func (r *Reader) HasOtherNames(info Info) (bool, error) {
	return info.Kind == Regular && !info.Predicted && info.links > 1, nil
}

// checkHardLink fails if another user may have linked somebody else's file to
// this path, to have it read or changed with our rights.
func checkHardLink(file Info, changing bool) error {
	if file.links < 2 || file.Kind == Directory || file.Predicted {
		return nil
	}
	// Then others can link only to what they can already read and write.
	if hardLinksProtected() && (!changing || file.Perm&0o022 == 0) {
		return nil
	}
	fd, err := openResolved(filepath.Dir(file.Path), searchOnly|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	dir, err := statFD(fd, filepath.Dir(file.Path))
	shared := dir.Perm&0o002 != 0 || dir.Perm&0o020 != 0 && dir.GID != 0 && dir.GID != os.Getegid()
	if err != nil || !shared && (trusted(dir.UID) || dir.UID == file.UID) {
		return err
	}
	return fmt.Errorf("refusing to use %s: it is a hard link that another user could have made to a file of uid %d; delete it, or replace it with a copy", file.Path, file.UID)
}

func hardLinksProtected() bool {
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return string(setting) == "1\n"
}
