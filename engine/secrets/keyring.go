// Package secrets encrypts and decrypts a site's secrets with age, to age or SSH
// keys. It is apart from package engine so that a program which uses no secrets
// links no SSH code: give [Keyring.Decrypt] to engine.Config to use it.
package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNoKey matches the error for a secret that none of the keys can open.
var ErrNoKey = errors.New("none of the keys can decrypt it")

// Keyring is the private keys to decrypt with. They are read on first use. It is
// safe for concurrent use.
type Keyring struct {
	// Files are age identity files or SSH private keys. If there are none, those
	// of [DefaultKeyFiles] that can be read are used.
	Files []string
	// Passphrase, if set, asks for that of an SSH key, when a secret needs the key.
	Passphrase func(file string) ([]byte, error)

	mu         sync.Mutex
	identities []age.Identity
	tried      []string
}

// DefaultKeyFiles returns where keys are looked for. The last lets a machine
// decrypt with the SSH host key that it already has.
func DefaultKeyFiles() (files []string) {
	if config, err := os.UserConfigDir(); err == nil {
		files = append(files, filepath.Join(config, "converge/identity"))
	}
	files = append(files, "/etc/converge/identity")
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh/id_ed25519"), filepath.Join(home, ".ssh/id_rsa"))
	}
	return append(files, "/etc/ssh/ssh_host_ed25519_key")
}

func (k *Keyring) load() error {
	if k.identities != nil {
		return nil
	}
	files, named := k.Files, len(k.Files) > 0
	if !named {
		files = DefaultKeyFiles()
	}
	var identities []age.Identity
	k.tried = nil
	for _, file := range files {
		found, err := k.read(file)
		switch {
		case err == nil:
			identities, k.tried = append(identities, found...), append(k.tried, file)
		case named:
			return fmt.Errorf("the key %s: %w", file, err)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			k.tried = append(k.tried, fmt.Sprintf("not %s, as %v", file, err))
		}
	}
	k.identities = identities
	return nil
}

// readText returns a text file without its BOM and CRs.
func readText(file string) ([]byte, error) {
	saved, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return plainText(saved)
}

func plainText(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

func (k *Keyring) read(file string) ([]age.Identity, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	if _, err := parseRecipient(strings.TrimSpace(string(text))); err == nil {
		return nil, errors.New("it is a public key; decrypting needs the private one")
	}
	if !bytes.Contains(text, []byte("-----BEGIN")) {
		identities, err := age.ParseIdentities(bytes.NewReader(text))
		if err != nil { // age's own message may quote the key.
			return nil, errors.New("it is neither an age identity file nor an SSH private key")
		}
		return identities, nil
	}
	identity, err := agessh.ParseIdentity(text)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if k.Passphrase == nil || locked.PublicKey == nil {
			return nil, errors.New("it has a passphrase, which cannot be asked for here")
		}
		identity, err = agessh.NewEncryptedSSHIdentity(locked.PublicKey, text, func() ([]byte, error) { return k.Passphrase(file) })
	}
	return []age.Identity{identity}, err
}

// Decrypt opens the content of an age file, armoured or not.
func (k *Keyring) Decrypt(encrypted []byte) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.load(); err != nil {
		return nil, err
	}
	if k.identities == nil {
		return nil, k.noKey()
	}
	var source io.Reader = bytes.NewReader(encrypted)
	if text, err := plainText(encrypted); err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte(armor.Header)) {
		source = armor.NewReader(bytes.NewReader(text))
	} else if !bytes.HasPrefix(encrypted, []byte("age-encryption.org/")) {
		// age would quote the first line, which may be the secret itself.
		return nil, errors.New("it is not an age file; write it with converge secret set")
	}
	opened, err := age.Decrypt(source, k.identities...)
	if errors.As(err, new(*age.NoIdentityMatchError)) {
		return nil, k.noKey()
	}
	var secret []byte
	if err == nil {
		secret, err = io.ReadAll(opened)
	}
	if err != nil {
		return nil, fmt.Errorf("decrypt: %w", err)
	}
	return secret, nil
}

func (k *Keyring) noKey() error {
	tried := "none was found"
	if k.tried != nil {
		tried = "tried " + strings.Join(k.tried, "; ")
	}
	return fmt.Errorf("%w (%s); pass a key with --identity, or add one to the recipients and run converge secret rekey", ErrNoKey, tried)
}
