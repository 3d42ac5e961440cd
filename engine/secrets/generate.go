package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"
)

// KeyKind is a kind of age key. One secret cannot have recipients of both kinds.
type KeyKind int

const (
	// Classic is X25519. It can share a secret with SSH keys.
	Classic KeyKind = iota
	// PostQuantum is ML-KEM-768 with X25519.
	PostQuantum
)

// EnsureKey returns the public half of the age key in a file. If there is no
// such file, it makes one of this kind first; it never replaces a key. A
// post-quantum key serves for either kind.
func EnsureKey(file string, kind KeyKind) (public string, made bool, err error) {
	text, err := readText(file)
	if made = errors.Is(err, fs.ErrNotExist); made {
		text, err = writeNewKey(file, kind)
	}
	if err != nil {
		return "", false, err
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil {
		switch identity := identities[0].(type) {
		case *age.HybridIdentity:
			return identity.Recipient().String(), made, nil
		case *age.X25519Identity:
			if kind == PostQuantum {
				return "", false, fmt.Errorf("%s exists, and is not a post-quantum key: name another file", file)
			}
			return identity.Recipient().String(), made, nil
		}
	}
	return "", false, fmt.Errorf("%s exists, and is not an age key", file)
}

func generate(kind KeyKind) (private, public fmt.Stringer, err error) {
	if kind == PostQuantum {
		identity, err := age.GenerateHybridIdentity()
		if err != nil {
			return nil, nil, err
		}
		return identity, identity.Recipient(), nil
	}
	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // Only this kind can share a secret with SSH keys.
	if err != nil {
		return nil, nil, err
	}
	return identity, identity.Recipient(), nil
}

func writeNewKey(path string, kind KeyKind) ([]byte, error) {
	private, public, err := generate(kind)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "# public key: %s\n%s\n", public, private)
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return text, nil
}
