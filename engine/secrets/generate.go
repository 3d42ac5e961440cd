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

// EnsureKey returns the public half of the age key in a file. If there is no
// such file, it makes one first; it never replaces a key.
func EnsureKey(file string) (public string, made bool, err error) {
	text, err := readText(file)
	if made = errors.Is(err, fs.ErrNotExist); made {
		text, err = writeNewKey(file)
	}
	if err != nil {
		return "", false, err
	}
	if identities, err := age.ParseIdentities(bytes.NewReader(text)); err == nil {
		if identity, ok := identities[0].(*age.X25519Identity); ok {
			return identity.Recipient().String(), made, nil
		}
	}
	return "", false, fmt.Errorf("%s exists, and is not an X25519 age key", file)
}

func writeNewKey(path string) ([]byte, error) {
	identity, err := age.GenerateX25519Identity()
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
	text := fmt.Appendf(nil, "# public key: %s\n%s\n", identity.Recipient(), identity)
	_, err = file.Write(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return text, nil
}
