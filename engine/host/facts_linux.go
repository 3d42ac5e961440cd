package host

import "golang.org/x/sys/unix"

func readDiskUsage(mountPoint string) (diskUsage, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(mountPoint, &st); err != nil {
		return diskUsage{}, err
	}
	block := uint64(st.Frsize)
	return diskUsage{size: st.Blocks * block, free: st.Bfree * block, available: st.Bavail * block, inodes: st.Files, freeInodes: st.Ffree}, nil
}
