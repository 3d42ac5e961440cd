package secrets

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"github.com/google/renameio/v2"
)

const (
	extension      = ".age"
	recipientsName = "recipients"
)

// Store is the secrets folder of a site. The secret "db/password" is the file
// db/password.age, encrypted to the keys in the nearest recipients file: that
// of db, or else the folder's own.
type Store struct {
	Dir string
}

func (s Store) path(name string) (string, error) {
	if !fs.ValidPath(name) || name == "." {
		return "", fmt.Errorf("%q cannot name a secret; use a name such as db_password or db/password", name)
	}
	return filepath.Join(s.Dir, name+extension), nil
}

// Names returns the names of all secrets, sorted.
func (s Store) Names() (names []string, err error) {
	err = fs.WalkDir(os.DirFS(s.Dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if name, isSecret := strings.CutSuffix(file, extension); err == nil && isSecret && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// Get decrypts a secret. If there is none, the error matches [fs.ErrNotExist].
func (s Store) Get(name string, keys *Keyring) ([]byte, error) {
	file, err := s.path(name)
	if err != nil {
		return nil, err
	}
	encrypted, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	secret, err := keys.Decrypt(encrypted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return secret, nil
}

// Set encrypts a secret to its recipients, and replaces its file atomically.
func (s Store) Set(name string, secret []byte) error {
	encrypted, err := s.encrypt(name, secret)
	if err != nil {
		return err
	}
	return s.write(name+extension, encrypted)
}

func (s Store) write(name string, data []byte) error {
	file := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o644)
}

// encrypt armours its result, which so survives version control's line ends.
func (s Store) encrypt(name string, secret []byte) ([]byte, error) {
	recipients, err := s.Recipients(name)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	armoured := armor.NewWriter(&out)
	sealed, err := age.Encrypt(armoured, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = sealed.Write(secret)
	err = errors.Join(err, sealed.Close(), armoured.Close())
	return out.Bytes(), err
}

// ErrLockedOut is the error of a rekey that would leave the caller unable to read a secret.
var ErrLockedOut = errors.New("none of your keys is among its recipients, so you could not read it again")

// Rekey encrypts every secret anew to its current recipients, and returns their
// names. It writes nothing unless it can read them all and, without force,
// could read them all afterwards.
func (s Store) Rekey(keys *Keyring, force bool) ([]string, error) {
	names, err := s.Names()
	if err != nil {
		return nil, err
	}
	encrypted := make([][]byte, len(names))
	for i, name := range names {
		secret, err := s.Get(name, keys)
		if err == nil {
			encrypted[i], err = s.encrypt(name, secret)
		}
		if err != nil {
			return nil, err
		}
		if _, err := keys.Decrypt(encrypted[i]); err != nil && !force {
			return nil, fmt.Errorf("%s: %w", name, ErrLockedOut)
		}
	}
	for i, name := range names {
		if err := s.write(name+extension, encrypted[i]); err != nil {
			return names[:i], err
		}
	}
	return names, nil
}

// recipientsFile returns the nearest one to a secret, or where the folder's own would be.
func (s Store) recipientsFile(name string) string {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(s.Dir, dir, recipientsName)); !errors.Is(err, fs.ErrNotExist) {
			return path.Join(dir, recipientsName)
		}
	}
	return recipientsName
}

// Recipients returns the public keys that a secret is encrypted to.
func (s Store) Recipients(name string) ([]age.Recipient, error) {
	if _, err := s.path(name); err != nil {
		return nil, err
	}
	file := filepath.Join(s.Dir, s.recipientsFile(name))
	text, err := readText(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseRecipients(file, string(text))
}

func parseRecipients(file, text string) (recipients []age.Recipient, _ error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		recipient, err := parseRecipient(line)
		if err == nil && recipients != nil && isPostQuantum(recipient) != isPostQuantum(recipients[0]) {
			err = errors.New("a secret cannot mix post-quantum and classic keys")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		recipients = append(recipients, recipient)
	}
	if recipients == nil {
		return nil, fmt.Errorf("nobody could read the secret: list age or SSH public keys in %s, or pass one with --recipient", file)
	}
	return recipients, nil
}

func isPostQuantum(recipient age.Recipient) bool {
	_, is := recipient.(*age.HybridRecipient)
	return is
}

// AddRecipient adds a public key to the recipients file of a secret, unless it is there.
func (s Store) AddRecipient(name, key string) error {
	key = strings.TrimSpace(key)
	_, badName := s.path(name)
	if _, badKey := parseRecipient(key); badName != nil || badKey != nil {
		return errors.Join(badName, badKey)
	}
	file := s.recipientsFile(name)
	text, err := readText(filepath.Join(s.Dir, file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.Contains(strings.Split(string(text), "\n"), key) {
		return nil
	}
	extended := strings.TrimLeft(strings.TrimRight(string(text), "\n")+"\n"+key+"\n", "\n")
	if _, err := parseRecipients(filepath.Join(s.Dir, file), extended); err != nil {
		return err
	}
	return s.write(file, []byte(extended))
}

// parseRecipient reads an age key, or an SSH key as in a .pub file or from
// ssh-keyscan. Its error never quotes the line, which could be a private key.
func parseRecipient(line string) (age.Recipient, error) {
	switch {
	case strings.Contains(line, "PRIVATE KEY") || strings.Contains(strings.ToUpper(line), "AGE-SECRET-KEY"):
		return nil, errors.New("this is a private key, and a recipient is a public one")
	case strings.Contains(line, "\n"):
	case strings.HasPrefix(line, "age1"):
		//nolint:staticcheck // Users choose their kind of key.
		if recipients, err := age.ParseRecipients(strings.NewReader(strings.Fields(line)[0])); err == nil {
			return recipients[0], nil
		}
	default:
		//nolint:staticcheck // Machines are let in by their SSH host keys.
		if recipient, err := agessh.ParseRecipient(line); err == nil {
			return recipient, nil
		}
	}
	return nil, errors.New("this is not one age, ssh-ed25519 or ssh-rsa public key")
}
