package git

import (
	"errors"
	"net/url"
	"strings"
	"unicode"

	"github.com/converge/converge/engine/host"
)

// Repository is the address of a repository, apart from its credentials.
type Repository struct {
	address string
	// site is the scheme and host that the credentials are for, if there are any.
	site, user, password string
}

// ParseRepository reads a URL, a path or an address such as git@host:path. Its
// errors do not repeat it.
func ParseRepository(address string) (Repository, error) {
	if address == "" || address[0] == '-' || strings.ContainsFunc(address, unicode.IsControl) {
		return Repository{}, errors.New(`a repository cannot be empty, start with "-" or hold a control character`)
	}
	if !strings.Contains(address, "://") || !strings.Contains(address, "@") {
		return Repository{address: address}, nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" {
		return Repository{}, errors.New("it is not a valid URL; special characters, as in a password, need percent-encoding")
	}
	password, hasPassword := u.User.Password()
	switch web := u.Scheme == "http" || u.Scheme == "https"; {
	case !web && hasPassword:
		return Repository{}, errors.New("only an http or https URL can hold a password")
	case !web || u.User == nil:
		return Repository{address: address}, nil
	case strings.ContainsFunc(u.User.Username()+password, unicode.IsControl):
		return Repository{}, errors.New("the user or password holds a control character")
	}
	user := u.User.Username()
	u.User = nil
	return Repository{u.String(), u.Scheme + "://" + u.Host, user, password}, nil
}

// String returns the address without credentials.
func (r Repository) String() string { return r.address }

// Abs makes a relative path start at the site's folder, and not at the clone.
func (r Repository) Abs(h *host.Reader) Repository {
	if first, _, _ := strings.Cut(r.address, "/"); !strings.Contains(first, ":") {
		r.address = h.Abs(r.address)
	}
	return r
}

// authenticate puts the credentials in env, and returns the options that make
// git read them there. The empty helper keeps other helpers from storing them.
func (r Repository) authenticate(env map[string]string) []string {
	if r.site == "" {
		return nil
	}
	env["CONVERGE_GIT_USER"], env["CONVERGE_GIT_PASSWORD"] = r.user, r.password
	const helper = `!f() { printf 'username=%s\npassword=%s\n' "$CONVERGE_GIT_USER" "$CONVERGE_GIT_PASSWORD"; }; f`
	key := "credential." + r.site + ".helper="
	return []string{"-c", key, "-c", key + helper}
}
