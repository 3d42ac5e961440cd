package compile

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/internal/lang"
)

// ErrStandIn is what Options.Decrypt returns to have a stand-in for a secret.
// The site can then be checked, but not run.
var ErrStandIn = errors.New("the secret is not available")

const standIn = "stand-in for a secret that was not decrypted"

// secret decrypts secrets/NAME.age.
func (s *Site) secret(name string) (cty.Value, error) {
	if test := s.options.test; test != nil {
		text, given := test.Secrets[name]
		if !given {
			return cty.NilVal, fmt.Errorf("a test decrypts nothing; give it secrets = { %q = \"any text\" }", name)
		}
		return lang.Sensitive(lang.String(text)), nil
	}
	folder := path.Join(s.own.dir, "secrets")
	file := path.Join(folder, name+".age")
	if !fs.ValidPath(name) || !s.files.isFile(file) {
		known, _ := s.files.walk(folder, ".age") // Only for the hint.
		for i := range known {
			known[i] = strings.TrimSuffix(strings.TrimPrefix(known[i], folder+"/"), ".age")
		}
		return cty.NilVal, fmt.Errorf("there is no %s; converge secret set makes it.%s", file, lang.DidYouMean(name, known))
	}
	text, err := s.files.read(file, lang.MaxString)
	if err == nil && s.options.Decrypt == nil {
		err = errors.New("this program gave the engine no way to decrypt secrets")
	} else if err == nil {
		text, err = s.options.Decrypt(text)
	}
	if errors.Is(err, ErrStandIn) {
		s.standIns.Store(true)
		return lang.Sensitive(lang.String(standIn)), nil
	} else if err != nil {
		return cty.NilVal, &undecryptable{fmt.Errorf("%s: %w", file, err)}
	}
	return s.library.Secret(lang.String(string(text))), nil
}

// undecryptable is a secret that is there and cannot be read. try must not hide
// that: a default would replace the real password.
type undecryptable struct{ error }

func (s *Site) secretFunction() lang.Function {
	var secrets memo[cty.Value]
	return lang.Function{Min: 1, Max: 1, Call: func(c *lang.Call) (cty.Value, error) {
		name := c.Text(0)
		value, err := secrets.get(name, func() (cty.Value, error) { return s.secret(name) })
		if errors.As(err, new(*undecryptable)) {
			err = lang.Located(err, c.Range(), "Cannot decrypt the secret")
		}
		return value, err
	}}
}

// HasStandIns reports whether a secret was replaced, so that the site must not run.
func (s *Site) HasStandIns() bool { return s.standIns.Load() }
