package host

import (
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Perm is Unix permission bits, with setuid, setgid and sticky: 0 to 0o7777.
type Perm uint32

func (p Perm) String() string { return fmt.Sprintf("%04o", uint32(p)) }

// Kind is what sits at a path. Its text suits a message.
type Kind string

// The kinds of file.
const (
	Regular   Kind = "regular file"
	Directory Kind = "directory"
	Symlink   Kind = "symbolic link"
	Pipe      Kind = "named pipe"
	Socket    Kind = "socket"
	Device    Kind = "device"
	// Unknown is what [Promised] predicts.
	Unknown Kind = "path that an earlier command makes"
)

// Info describes what is at a path.
type Info struct {
	// Path is absolute and has no symbolic link before its last component.
	Path string
	// Kind is empty if nothing is there.
	Kind     Kind
	Perm     Perm
	UID, GID int
	Size     int64
	ModTime  time.Time
	// Target is the text of a symbolic link.
	Target string
	// Predicted marks what is not there yet, but would be by now in a real run.
	Predicted bool

	dev, ino uint64
	links    int
	ctime    int64
}

// Exists reports whether anything is at the path.
func (i Info) Exists() bool { return i.Kind != "" }

// SameFile reports whether i and other are hard links to one file.
func (i Info) SameFile(other Info) bool {
	return i.ino != 0 && i.dev == other.dev && i.ino == other.ino
}

func infoOf(path string, st *unix.Stat_t) Info {
	info := Info{
		Path: path, Kind: Device, Perm: Perm(st.Mode & 0o7777),
		UID: int(st.Uid), GID: int(st.Gid), Size: st.Size,
		ModTime: time.Unix(st.Mtim.Unix()), links: int(st.Nlink),
		dev: uint64(st.Dev), ino: st.Ino, ctime: st.Ctim.Nano(), //nolint:unconvert // Dev is narrower on macOS.
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		info.Kind = Regular
	case unix.S_IFDIR:
		info.Kind = Directory
	case unix.S_IFLNK:
		info.Kind = Symlink
	case unix.S_IFIFO:
		info.Kind = Pipe
	case unix.S_IFSOCK:
		info.Kind = Socket
	}
	return info
}

// statFD describes an open file; path is what to call it.
func statFD(fd int, path string) (Info, error) {
	var st unix.Stat_t
	err := unix.Fstat(fd, &st)
	return infoOf(path, &st), pathError("stat", path, err)
}

// Attrs is the declared part of a file's ownership and mode. What is nil is
// left as it is.
type Attrs struct {
	Perm     *Perm
	UID, GID *int
}

// On returns info as it is once the attributes are set.
func (a Attrs) On(info Info) Info {
	if a.Perm != nil {
		info.Perm = *a.Perm
	}
	if a.UID != nil {
		info.UID = *a.UID
	}
	if a.GID != nil {
		info.GID = *a.GID
	}
	return info
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
