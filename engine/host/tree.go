package host

import "golang.org/x/sys/unix"

// Effects is many effects that are made only if why-run needs them. Each that
// predict passes to lay is at once visible through the Reader.
func Effects(predict func(r *Reader, lay func(Effect))) Effect {
	return effectFunc(func(r *Reader) { predict(r, func(effect Effect) { effect.layOver(r) }) })
}

// SyncTree makes durable what a command wrote below a directory, by syncing its
// file system.
func (w *Writer) SyncTree(path string) error {
	info, err := w.Reader().Stat(path)
	if err != nil {
		return err
	}
	dir, err := openResolved(info.Path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(dir)
	return pathError("sync", info.Path, syncFileSystem(dir))
}
