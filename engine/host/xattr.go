package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	aclXattr        = "system.posix_acl_access"
	capabilityXattr = "security.capability"
	// maxXattr is Linux's limit on one value, and on the list of names.
	maxXattr = 64 << 10
)

// readXattrs returns the extended attributes of a file, its ACL among them.
func readXattrs(file *os.File) (map[string]string, error) {
	fd := int(file.Fd())
	if size, err := unix.Flistxattr(fd, nil); errors.Is(err, unix.ENOTSUP) || err == nil && size == 0 {
		return nil, nil
	}
	buffer := make([]byte, maxXattr)
	size, err := unix.Flistxattr(fd, buffer)
	if err != nil {
		return nil, err
	}
	attrs := map[string]string{}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(c rune) bool { return c == 0 }) {
		size, err := unix.Fgetxattr(fd, name, buffer)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		attrs[name] = string(buffer[:size])
	}
	return attrs, nil
}

// copyXattrs gives the staged file exactly the ACL and the extended attributes
// of the old one. perm is the mode that the staged file will get.
func copyXattrs(from place, staged *os.File, perm Perm) error {
	old, err := from.open(unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer old.Close()
	want, err := readXattrs(old)
	if err != nil {
		return err
	}
	have, err := readXattrs(staged)
	if err != nil {
		return err
	}
	fd := int(staged.Fd())
	acl, hasACL := want[aclXattr]
	for name, value := range want {
		// IMA and EVM values sign the old content; the kernel makes new ones.
		if current, ok := have[name]; ok && current == value || name == aclXattr || name == "security.ima" || name == "security.evm" {
			continue
		}
		if err := unix.Fsetxattr(fd, name, []byte(value), 0); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if hasACL {
		return unix.Fsetxattr(fd, aclXattr, withMode(acl, perm), 0)
	}
	if _, inherited := have[aclXattr]; inherited {
		return unix.Fremovexattr(fd, aclXattr)
	}
	return nil
}

// withMode limits an ACL as chmod would, so that a file whose mode is being
// narrowed is not open under the old one for a moment. After a 4-byte header,
// each entry is a 2-byte tag, 2 bytes of rights and an id, little-endian.
func withMode(acl string, perm Perm) []byte {
	const maskTag, otherTag = 0x10, 0x20
	limited := []byte(acl)
	for i := 4; i+8 <= len(limited); i += 8 {
		switch limited[i] {
		case maskTag:
			limited[i+2] = byte(perm >> 3 & 7)
		case otherTag:
			limited[i+2] = byte(perm & 7)
		}
	}
	return limited
}

// keepingCapabilities restores the file capabilities that change makes the
// kernel drop. A chown, a write and even reserving space do.
func keepingCapabilities(file *os.File, change func() error) error {
	value := make([]byte, 64)
	size, absent := unix.Fgetxattr(int(file.Fd()), capabilityXattr, value)
	err := change()
	if absent == nil {
		err = cmp.Or(err, unix.Fsetxattr(int(file.Fd()), capabilityXattr, value[:size], 0))
	}
	return err
}
