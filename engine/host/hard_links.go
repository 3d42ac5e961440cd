package host

import "golang.org/x/sys/unix"

// HasOtherNames reports whether the regular file that info describes is also
// hard-linked elsewhere.
func (r *Reader) HasOtherNames(info Info) (bool, error) {
	if info.Kind != Regular || info.Predicted {
		return false, nil
	}
	var st unix.Stat_t
	err := unix.Lstat(info.Path, &st)
	return st.Nlink > 1, pathError("stat", info.Path, err)
}
