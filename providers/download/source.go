package download

import (
	"errors"
	"net/url"
)

// Source is an http, https or file URL. It prints without its credentials.
type Source struct{ url *url.URL }

// Parse reads a URL. Its errors do not repeat it.
func Parse(address string) (Source, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return Source{}, errors.New("it is not a valid URL; special characters, as in a password, need percent-encoding")
	case u.Scheme == "file":
		if u.Path == "" || u.Host != "" && u.Host != "localhost" {
			return Source{}, errors.New("a file URL has an absolute path after two slashes, as in file:///srv/app.tar")
		}
	case u.Scheme != "http" && u.Scheme != "https":
		return Source{}, errors.New("the URL must start with https://, http:// or file://")
	case u.Hostname() == "":
		return Source{}, errors.New("the URL has no host")
	}
	return Source{u}, nil
}

// String leaves out the user, the password and the query: each may be a token.
func (s Source) String() string {
	return (&url.URL{Scheme: s.url.Scheme, Host: s.url.Host, Path: s.url.Path}).String()
}

// LocalPath returns the path of a file URL.
func (s Source) LocalPath() (path string, ok bool) { return s.url.Path, s.url.Scheme == "file" }
