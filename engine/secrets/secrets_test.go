package secrets_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"github.com/converge/converge/engine/secrets"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func ageKey(t *testing.T) (public string, keys *secrets.Keyring) {
	identity := must(age.GenerateX25519Identity()) //nolint:staticcheck // The kind that mixes with SSH keys.
	file := write(t, filepath.Join(t.TempDir(), "key"), "\ufeff# saved on Windows\r\n"+identity.String()+"\r\n")
	return identity.Recipient().String(), &secrets.Keyring{Files: []string{file}}
}

func sshKey(t *testing.T, passphrase string) (public string, keys *secrets.Keyring) {
	pub, private, _ := ed25519.GenerateKey(nil)
	block := must(ssh.MarshalPrivateKey(private, ""))
	if passphrase != "" {
		block = must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase)))
	}
	file := write(t, filepath.Join(t.TempDir(), "key"), string(pem.EncodeToMemory(block)))
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(pub))))), &secrets.Keyring{
		Files: []string{file}, Passphrase: func(string) ([]byte, error) { return []byte(passphrase), nil },
	}
}

func readable(t *testing.T, store secrets.Store, name string, keys *secrets.Keyring) bool {
	t.Helper()
	secret, err := store.Get(name, keys)
	if err != nil && !errors.Is(err, secrets.ErrNoKey) || err == nil && string(secret) != "\xff\r\nvalue" {
		t.Fatalf("%s is %q, %v", name, secret, err)
	}
	return err == nil
}

func TestEveryKindOfKey(t *testing.T) {
	store := secrets.Store{Dir: t.TempDir()}
	agePublic, byAge := ageKey(t)
	hostPublic, byHost := sshKey(t, "")
	userPublic, byUser := sshKey(t, "open sesame")
	_, byStranger := ageKey(t)
	write(t, filepath.Join(store.Dir, "recipients"), "\ufeff# who\r\n\r\n  "+agePublic+" # laptop\r\nweb01 "+hostPublic+"\r\n"+userPublic+" me@home")
	if err := store.Set("a", []byte("\xff\r\nvalue")); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(store.Dir, "a.age")
	write(t, file, strings.ReplaceAll(string(must(os.ReadFile(file))), "\n", "\r\n"))
	for keys, want := range map[*secrets.Keyring]bool{byAge: true, byHost: true, byUser: true, byStranger: false} {
		if got := readable(t, store, "a", keys); got != want {
			t.Errorf("%s can read it: %t", keys.Files, got)
		}
	}
}

func TestRekey(t *testing.T) {
	store := secrets.Store{Dir: t.TempDir()}
	oldPublic, old := ageKey(t)
	newPublic, successor := ageKey(t)
	write(t, filepath.Join(store.Dir, "recipients"), oldPublic)
	if err := errors.Join(store.Set("a", []byte("\xff\r\nvalue")), store.Set("db/b", []byte("\xff\r\nvalue"))); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(store.Dir, "db/recipients"), newPublic)
	if _, err := store.Rekey(old, false); !errors.Is(err, secrets.ErrLockedOut) || !readable(t, store, "db/b", old) {
		t.Fatalf("a rekey that locks its caller out gave %v", err)
	}
	must(store.Rekey(old, true))
	if !readable(t, store, "a", old) || readable(t, store, "a", successor) || readable(t, store, "db/b", old) || !readable(t, store, "db/b", successor) {
		t.Error("each secret should open only with the keys of its nearest recipients file")
	}
}

func TestMistakesQuoteNoSecret(t *testing.T) {
	public, keys := ageKey(t)
	private := must(age.GenerateHybridIdentity()).String()
	for name, c := range map[string]struct{ recipients, file, key, secret, want string }{
		"no recipients":         {secret: "a", want: "nobody could read"},
		"a private recipient":   {recipients: "#\n" + private, secret: "a", want: "recipients:2: this is a private key"},
		"a mistyped recipient":  {recipients: public[:20], secret: "a", want: "recipients:1: this is not one"},
		"a name that leads out": {recipients: public, secret: "../a", want: "cannot name a secret"},
		"a plain file":          {file: private, want: "not an age file"},
		"a public identity":     {file: "x", key: public, want: "it is a public key"},
		"a mistyped identity":   {file: "x", key: private + "X", want: "neither an age identity"},
	} {
		t.Run(name, func(t *testing.T) {
			store, keys := secrets.Store{Dir: t.TempDir()}, keys
			write(t, filepath.Join(store.Dir, "recipients"), c.recipients)
			write(t, filepath.Join(store.Dir, "a.age"), c.file)
			if c.key != "" {
				keys = &secrets.Keyring{Files: []string{write(t, filepath.Join(store.Dir, "key"), c.key)}}
			}
			_, err := store.Get("a", keys)
			if c.secret != "" {
				err = store.Set(c.secret, nil)
			}
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), private[20:40]) {
				t.Errorf("the error is %v, want %q", err, c.want)
			}
		})
	}
}
