package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"github.com/converge/converge/engine"
	"github.com/converge/converge/engine/secrets"
)

type keyFlags struct {
	Identity []string `short:"i" env:"CONVERGE_IDENTITY" placeholder:"FILE" help:"Private age or SSH key that decrypts secrets. Repeatable. By default, the usual keys of the user and the machine."`
}

func (f keyFlags) keyring() *secrets.Keyring {
	keys := &secrets.Keyring{Files: f.Identity}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		keys.Passphrase = func(file string) ([]byte, error) { return prompt("Passphrase for " + file) }
	}
	return keys
}

func prompt(question string) ([]byte, error) {
	fmt.Fprintf(os.Stderr, "%s: ", question)
	defer fmt.Fprintln(os.Stderr)
	return term.ReadPassword(int(os.Stdin.Fd()))
}

type secretCommand struct {
	keyFlags
	Set    secretSet    `cmd:"" help:"Encrypt a secret from standard input, or ask for it."`
	Edit   secretEdit   `cmd:"" help:"Change a secret in $VISUAL or $EDITOR."`
	Show   secretShow   `cmd:"" help:"Print a secret."`
	List   secretList   `cmd:"" help:"Print the names of the secrets."`
	Keygen secretKeygen `cmd:"" help:"Print your public key, after making a private one if there is none."`
	Rekey  secretRekey  `cmd:"" help:"Encrypt every secret anew, after a recipients file has changed."`
}

func (a siteArgument) secrets() (secrets.Store, error) {
	info, err := os.Stat(a.Site)
	if err != nil {
		return secrets.Store{}, fmt.Errorf("find the site: %w", err)
	} else if info.IsDir() {
		return secrets.Store{Dir: filepath.Join(a.Site, "secrets")}, nil
	}
	return secrets.Store{Dir: filepath.Join(filepath.Dir(a.Site), "secrets")}, nil
}

type secretName struct {
	Name string `arg:"" help:"Name of the secret, as in secret(\"NAME\")."`
	siteArgument
}

type secretSet struct {
	secretName
	Recipient []string `short:"r" sep:"none" placeholder:"KEY" help:"Public age or SSH key, or a file with one, to add to the recipients first. Repeatable."`
	Raw       bool     `help:"Keep the final newline of a secret that is one line."`
}

func (c *secretSet) Run() error {
	store, err := c.secrets()
	for i := 0; i < len(c.Recipient) && err == nil; i++ {
		key := c.Recipient[i]
		if file, unreadable := os.ReadFile(key); unreadable == nil {
			key = string(file)
		}
		err = store.AddRecipient(c.Name, key)
	}
	if err == nil {
		_, err = store.Recipients(c.Name) // Before anything is typed.
	}
	if err != nil {
		return err
	}
	secret, err := readSecret()
	if err != nil {
		return err
	}
	if !c.Raw {
		secret = withoutLineEnd(secret)
	}
	return save(store, c.Name, secret)
}

func readSecret() ([]byte, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return io.ReadAll(os.Stdin)
	}
	secret, err := prompt("Secret")
	if err != nil {
		return nil, err
	}
	again, err := prompt("Once more")
	if err == nil && !bytes.Equal(secret, again) {
		err = errors.New("the two differ, so nothing was saved")
	}
	return secret, err
}

// withoutLineEnd drops the newline that echo or an editor puts after one line.
func withoutLineEnd(secret []byte) []byte {
	if line, rest, ended := bytes.Cut(secret, []byte("\n")); ended && len(rest) == 0 {
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	return secret
}

func save(store secrets.Store, name string, secret []byte) error {
	// A failed command before a pipe must not wipe a secret.
	if len(secret) == 0 {
		return errors.New("the secret is empty, so nothing was saved")
	}
	if err := store.Set(name, secret); err != nil {
		return err
	}
	return say("Saved %s.age.", filepath.Join(store.Dir, name))
}

type secretEdit struct{ secretName }

func (c *secretEdit) Run(parent *secretCommand) error {
	store, err := c.secrets()
	if err == nil {
		_, err = store.Recipients(c.Name)
	}
	if err != nil {
		return err
	}
	old, err := store.Get(c.Name, parent.keyring())
	if _, isNew := os.Lstat(filepath.Join(store.Dir, c.Name+".age")); err != nil && !errors.Is(isNew, fs.ErrNotExist) {
		return err
	}
	edited, err := edit(filepath.Base(c.Name), old)
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(old, []byte("\n")) {
		edited = withoutLineEnd(edited)
	}
	if bytes.Equal(old, edited) {
		return say("Nothing changed.")
	}
	return save(store, c.Name, edited)
}

// edit has the user edit text in a private folder, in memory where there is one.
func edit(name string, text []byte) ([]byte, error) {
	dir, err := os.MkdirTemp(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm"), "converge-")
	if err != nil {
		if dir, err = os.MkdirTemp("", "converge-"); err != nil {
			return nil, err
		}
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, name)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	editor := exec.Command("/bin/sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "sh", file)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return nil, fmt.Errorf("the editor failed, so nothing was saved: %w", err)
	}
	return os.ReadFile(file)
}

type secretShow struct{ secretName }

func (c *secretShow) Run(parent *secretCommand) error {
	store, err := c.secrets()
	if err != nil {
		return err
	}
	if names, err := store.Names(); err == nil && !slices.Contains(names, c.Name) {
		return fmt.Errorf("there is no secret %q in %s.%s", c.Name, store.Dir, engine.DidYouMean(c.Name, names))
	}
	secret, err := store.Get(c.Name, parent.keyring())
	if err != nil {
		return err
	}
	if styleFor(os.Stdout).Terminal {
		return say("%s", bytes.TrimSuffix(secret, []byte("\n")))
	}
	_, err = os.Stdout.Write(secret)
	return err
}

type secretList struct{ siteArgument }

func (c *secretList) Run() error {
	store, err := c.secrets()
	if err != nil {
		return err
	}
	names, err := store.Names()
	for _, name := range names {
		err = cmp.Or(err, say("%s", oneLine(name)))
	}
	return err
}

type secretRekey struct {
	siteArgument
	Force bool `help:"Go on even if you could not read a secret afterwards."`
}

func (c *secretRekey) Run(parent *secretCommand) error {
	store, err := c.secrets()
	if err != nil {
		return err
	}
	names, err := store.Rekey(parent.keyring(), c.Force)
	if errors.Is(err, secrets.ErrLockedOut) {
		return fmt.Errorf("%w; nothing was changed, and --force would go on", err)
	} else if err != nil {
		return err
	}
	return say("Encrypted %s anew.", count(len(names), "secret"))
}

type secretKeygen struct {
	File        string `arg:"" optional:"" help:"Where the private key is kept. The default is converge/identity in your configuration directory."`
	PostQuantum bool   `help:"Make a post-quantum key. Every recipient of its secrets must have one, so no SSH key can be among them."`
}

func (c *secretKeygen) Run() error {
	file := cmp.Or(c.File, secrets.DefaultKeyFiles()[0])
	kind := secrets.Classic
	if c.PostQuantum {
		kind = secrets.PostQuantum
	}
	public, made, err := secrets.EnsureKey(file, kind)
	if err != nil {
		return err
	}
	if made {
		fmt.Fprintf(os.Stderr, "Made the private key %s. Back it up: without it, its secrets are lost.\n", file)
	}
	return say("%s", public)
}
