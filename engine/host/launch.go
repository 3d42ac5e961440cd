package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// systemPath is added to PATH: cron and sudo often leave out sbin.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func inheritedPath() string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	for _, dir := range filepath.SplitList(systemPath) {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}

// LookPath returns where a program is installed, or [exec.ErrNotFound].
func (r *Reader) LookPath(program string) (string, error) {
	return lookPath(program, inheritedPath(), r.host.dir)
}

// lookPath is exec.LookPath for a PATH and directory other than our own.
func lookPath(program, path, dir string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	for _, entry := range filepath.SplitList(path) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		if found, err := exec.LookPath(filepath.Join(entry, program)); err == nil {
			return found, nil
		}
	}
	return "", exec.ErrNotFound
}

// launcher turns c into a process to start. release is never nil.
func (r *Reader) launcher(ctx context.Context, c Command) (cmd *exec.Cmd, release func(), err error) {
	var files []*os.File
	release = func() {
		for _, file := range files {
			_ = file.Close()
		}
	}
	if len(c.Args) == 0 {
		return nil, release, errors.New("the command is empty")
	}
	path := cmp.Or(c.Env["PATH"], inheritedPath())
	cmd = &exec.Cmd{Args: c.Args, Dir: filepath.Clean(r.Abs(c.Dir)), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if c.Dir != "" {
		if err := unix.Access(cmd.Dir, unix.X_OK); err != nil {
			return nil, release, pathError("change to the directory", cmd.Dir, err)
		}
	}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(c.Unset, name)
	}), "PATH="+path, "PWD="+cmd.Dir)
	if err := r.become(ctx, c, cmd); err != nil {
		return nil, release, err
	}
	for name, value := range c.Env {
		if name == "" || strings.Contains(name, "=") {
			return nil, release, fmt.Errorf("%q cannot name an environment variable", name)
		}
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if cmd.Path, err = lookPath(c.Args[0], path, cmd.Dir); err != nil {
		return nil, release, err
	}
	if as := cmd.SysProcAttr.Credential; c.Dir != "" && (as == nil || trusted(int(as.Uid))) {
		dir, err := r.enter(c.Dir, cmd)
		if err != nil {
			return nil, release, err
		}
		files = append(files, dir)
	}
	if c.Script != "" {
		script, err := namelessFile(c.Script, cmd.SysProcAttr.Credential)
		if err != nil {
			return nil, release, err
		}
		files = append(files, script)
		cmd.ExtraFiles, cmd.Args = []*os.File{script}, append(slices.Clip(cmd.Args), "/dev/fd/3")
	}
	if c.Input != "" {
		input, err := namelessFile(c.Input, cmd.SysProcAttr.Credential)
		if err != nil {
			return nil, release, err
		}
		files, cmd.Stdin = append(files, input), input
	}
	if c.Umask != nil {
		cmd.Args = append(Shell("umask "+c.Umask.String()+` && exec "$@"`), append([]string{"sh"}, cmd.Args...)...)
		cmd.Path = cmd.Args[0]
	}
	return cmd, release, nil
}

// enter makes cmd start in the directory at path, by the rule for links and
// through a descriptor, which must stay open until then.
func (r *Reader) enter(path string, cmd *exec.Cmd) (*os.File, error) {
	info, err := r.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("change to the directory: %w", err)
	}
	fd, err := openResolved(info.Path, searchOnly|unix.O_DIRECTORY)
	if err != nil {
		return nil, fmt.Errorf("change to the directory: %w", err)
	}
	if cmd.Dir = pathOfFD(fd); unix.Access(cmd.Dir, unix.F_OK) != nil { // A chroot may have no /proc.
		cmd.Dir = info.Path
	}
	return os.NewFile(uintptr(fd), info.Path), nil
}

// become makes cmd run as c's user and group.
func (r *Reader) become(ctx context.Context, c Command, cmd *exec.Cmd) error {
	if c.User == "" && c.Group == "" {
		return nil
	}
	name := cmp.Or(c.User, strconv.Itoa(os.Geteuid()))
	user, err := r.User(ctx, name)
	known := err == nil
	if known {
		cmd.Env = append(cmd.Env, "HOME="+user.Home, "USER="+user.Name, "LOGNAME="+user.Name)
	} else if user.UID, err = r.UID(ctx, name); err != nil {
		return err
	} else {
		user.GID = user.UID
	}
	if c.Group != "" {
		if user.GID, err = r.GID(ctx, c.Group); err != nil {
			return err
		}
	}
	if user.UID < 0 || user.GID < 0 {
		return fmt.Errorf("its account is %w", ErrUnknown)
	}
	if user.UID == os.Geteuid() && user.GID == os.Getegid() {
		return nil
	}
	as := &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
	cmd.SysProcAttr.Credential = as
	if !known {
		return nil
	}
	as.Groups, err = Cached(r, "groups of "+user.Name, func() (groups []uint32, err error) {
		listed, err := r.Query(ctx, Command{Args: []string{"id", "-G", "--", user.Name}, Dir: "/"})
		for field := range strings.FieldsSeq(string(listed.Stdout)) {
			if id, err := strconv.ParseUint(field, 10, 32); err == nil {
				groups = append(groups, uint32(id))
			}
		}
		return groups, err
	})
	if err == nil && c.Dir == "" && user.UID != 0 && !r.searchable(cmd.Dir, as) {
		// A site under /root must not stop every command of another user.
		cmd.Dir, cmd.Env = "/", append(cmd.Env, "PWD=/")
	}
	return err
}

// searchable reports whether the mode bits let as enter dir.
func (r *Reader) searchable(dir string, as *syscall.Credential) bool {
	info, err := r.Stat(dir)
	bit := Perm(0o001)
	if info.UID == int(as.Uid) {
		bit = 0o100
	} else if info.GID == int(as.Gid) || slices.Contains(as.Groups, uint32(info.GID)) {
		bit = 0o010
	}
	return err == nil && info.Perm&bit != 0 && (info.Path == "/" || r.searchable(filepath.Dir(info.Path), as))
}

// namelessFile holds text for a child to read. Having no name, it cannot
// outlive a killed run.
func namelessFile(text string, reader *syscall.Credential) (*os.File, error) {
	file, err := anonymousFile()
	if err != nil {
		return nil, err
	}
	_, err = file.WriteAt([]byte(text), 0)
	if err == nil && reader != nil {
		err = file.Chown(int(reader.Uid), int(reader.Gid))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
