package resources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/converge/converge/engine/host"
	"github.com/converge/converge/engine/resource"
	"github.com/converge/converge/providers/download"
	"github.com/converge/converge/providers/packages"
)

// maxKeySize bounds the download of one key.
const maxKeySize = 8 << 20

// aptKeys is the properties that say who may sign an apt repository.
type aptKeys struct {
	Keys         []string `attr:"key" doc:"Signing keys, armoured or binary. Each is a URL, a file of the cookbook, or a fingerprint to ask the keyserver for. They are downloaded again only after the declaration or the files change, or a refresh fails."`
	Fingerprints []string `attr:"fingerprint" doc:"Fingerprints to accept from a URL or a file. Other keys in it are left out, and it must have one of these."`
	Keyserver    string   `attr:"keyserver" default:"keyserver.ubuntu.com" doc:"Host name, reached over HTTPS, or an hkp, hkps, http or https URL."`
	Cookbook     string   `attr:"cookbook" doc:"Cookbook that has the key files, if not the one that declares the resource."`

	// files holds the keyring that each cookbook file makes.
	files map[string][]byte
}

func isRemoteKey(key string) bool { return packages.KeyID(key) != "" || strings.Contains(key, "://") }

func (k *aptKeys) downloads() bool { return slices.ContainsFunc(k.Keys, isRemoteKey) }

func (k *aptKeys) keyOrigin() string {
	return fmt.Sprintf("%q %q %q", k.Keys, k.Fingerprints, k.files)
}

func (k *aptKeys) checkKeys() error {
	const shortID, fingerprint = 8, 40
	var errs []error
	for _, key := range k.Keys {
		if len(packages.KeyID(key)) == shortID {
			errs = append(errs, resource.Invalid("key", "anyone can make a key with the short id %s; give its fingerprint", key))
		} else if _, err := download.Parse(key); err != nil && strings.Contains(key, "://") {
			errs = append(errs, &resource.PropertyError{Property: "key", Err: err})
		}
	}
	for _, text := range k.Fingerprints {
		if len(packages.KeyID(text)) < fingerprint {
			errs = append(errs, resource.Invalid("fingerprint", "%q is not a fingerprint of 40 or 64 hexadecimal digits", text))
		}
	}
	if len(k.Fingerprints) > 0 && len(k.Keys) == 0 {
		errs = append(errs, resource.Invalid("fingerprint", "it checks key, which is not set"))
	}
	if _, err := k.keyserverURL(""); err != nil {
		errs = append(errs, resource.Invalid("keyserver", "it must be a host name or a URL: %w", err))
	}
	return errors.Join(errs...)
}

func (k *aptKeys) Prepare(env resource.Env) error {
	if !env.Known("key", "fingerprint", "cookbook") {
		return nil
	}
	k.files = map[string][]byte{}
	for _, key := range slices.DeleteFunc(slices.Clone(k.Keys), isRemoteKey) {
		content, err := env.File(resource.Source{Cookbook: k.Cookbook, Names: []string{key}})
		if err == nil {
			k.files[key], err = k.keyring(key, content)
		}
		if err != nil {
			return &resource.PropertyError{Property: "key", Err: err}
		}
	}
	return nil
}

// keyring returns the keys in content that key and the fingerprints allow.
func (k *aptKeys) keyring(key string, content *host.Content) ([]byte, error) {
	var ids []string
	for _, text := range k.Fingerprints {
		ids = append(ids, packages.KeyID(text))
	}
	if id := packages.KeyID(key); id != "" {
		ids = []string{id}
	}
	data, err := content.Read(maxKeySize)
	if err == nil {
		data, err = packages.Keyring(data, ids)
	}
	if err != nil {
		if source, err := download.Parse(key); err == nil {
			key = source.String() // Without credentials.
		}
		return nil, fmt.Errorf("the key %s: %w", key, err)
	}
	return data, nil
}

func (k *aptKeys) keyserverURL(id string) (string, error) {
	server := k.Keyserver
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	address, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	if address.Scheme == "hkp" && address.Port() == "" {
		address.Host += ":11371"
	}
	address.Scheme = strings.Replace(address.Scheme, "hkp", "http", 1)
	return address.JoinPath("pks/lookup").String() + "?op=get&options=mr&search=0x" + id, nil
}

// planKeyring plans the file that holds all the keys. settled says that it was
// made from this declaration, so that nothing needs downloading.
func (k *aptKeys) planKeyring(ctx context.Context, h *host.Reader, p *resource.Plan, path string, settled bool) error {
	f := resource.File{Path: path, Remote: k.downloads()}
	if !settled {
		f.Content = host.Stream(0, func() (io.ReadCloser, error) {
			data, err := k.gather(ctx, h)
			return io.NopCloser(bytes.NewReader(data)), err
		})
	}
	return planRepositoryFile(ctx, p, f, false)
}

func (k *aptKeys) gather(ctx context.Context, h *host.Reader) (all []byte, err error) {
	for _, key := range k.Keys {
		data := k.files[key]
		if isRemoteKey(key) {
			if data, err = k.fetch(ctx, h, key); err != nil {
				return nil, err
			}
		}
		all = append(all, data...)
	}
	return all, nil
}

func (k *aptKeys) fetch(ctx context.Context, h *host.Reader, key string) (data []byte, err error) {
	address := key
	if id := packages.KeyID(key); id != "" {
		if address, err = k.keyserverURL(id); err != nil {
			return nil, err
		}
	}
	if data, err = download.Bytes(ctx, h, address, maxKeySize); err != nil {
		return nil, err
	}
	return k.keyring(key, host.Bytes(data))
}
