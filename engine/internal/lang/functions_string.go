package lang

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/url"
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/converge/converge/engine/host"
)

// stringFunctions work on bytes, which cty's own would see escaped.
func stringFunctions() map[string]Function {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return map[string]Function{
		"basename":         mapText(path.Base),
		"dirname":          mapText(path.Dir),
		"urlencode":        mapText(url.QueryEscape),
		"base64encode":     mapText(encode),
		"md5":              mapText(digest(md5.New, hex.EncodeToString)),
		"sha1":             mapText(digest(sha1.New, hex.EncodeToString)),
		"sha256":           mapText(digest(sha256.New, hex.EncodeToString)),
		"sha512":           mapText(digest(sha512.New, hex.EncodeToString)),
		"base64sha256":     mapText(digest(sha256.New, base64.StdEncoding.EncodeToString)),
		"base64sha512":     mapText(digest(sha512.New, base64.StdEncoding.EncodeToString)),
		"file":             mapFile(func(text string) string { return text }),
		"filebase64":       mapFile(encode),
		"filemd5":          mapFile(digest(md5.New, hex.EncodeToString)),
		"filesha1":         mapFile(digest(sha1.New, hex.EncodeToString)),
		"filesha256":       mapFile(digest(sha256.New, hex.EncodeToString)),
		"filesha512":       mapFile(digest(sha512.New, hex.EncodeToString)),
		"filebase64sha256": mapFile(digest(sha256.New, base64.StdEncoding.EncodeToString)),
		"filebase64sha512": mapFile(digest(sha512.New, base64.StdEncoding.EncodeToString)),
		"startswith":       testText(strings.HasPrefix),
		"endswith":         testText(strings.HasSuffix),
		"strcontains":      testText(strings.Contains),
		"replace":          {Min: 3, Max: 3, Call: replace},
		"shell_quote":      {Min: 1, Max: 1, Call: shellQuote},
		"base64decode": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			data, err := base64.StdEncoding.DecodeString(c.Text(0))
			return String(string(data)), err
		}},
		"jsondecode": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			c.walk(c.Args[0])
			value, _, err := DecodeJSON([]byte(strings.TrimPrefix(c.Text(0), "\ufeff")))
			return value, err
		}},
		"fileexists": {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			exists, err := c.scope.cookbook.FileExists(c.Text(0))
			return cty.BoolVal(exists), err
		}},
		"fileset": {Min: 2, Max: 2, Call: func(c *Call) (cty.Value, error) {
			names, err := c.scope.cookbook.FileSet(c.Text(0), c.Text(1))
			return Strings(names), err
		}},
	}
}

func mapText(f func(string) string) Function {
	return Function{Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
		c.walk(c.Args[0])
		return String(f(c.Text(0))), nil
	}}
}

func mapFile(f func(string) string) Function {
	return Function{Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
		data, err := c.scope.cookbook.ReadFile(c.Text(0))
		return String(f(string(data))), missingFile(c, err)
	}}
}

// missingFile makes a cookbook's lack of a file count as a missing key, so that
// it is reported even from a branch that the host chooses.
func missingFile(c *Call, err error) error {
	if _, located := err.(Errors); err == nil || located { //nolint:errorlint // A cookbook does not wrap them.
		return err
	}
	return Located(err, c.at, "Cannot read the file").as(NoSuchKey)
}

func testText(f func(text, part string) bool) Function {
	return Function{Min: 2, Max: 2, Call: func(c *Call) (cty.Value, error) { return cty.BoolVal(f(c.Text(0), c.Text(1))), nil }}
}

func digest(start func() hash.Hash, encode func([]byte) string) func(string) string {
	return func(text string) string {
		sum := start()
		sum.Write([]byte(text))
		return encode(sum.Sum(nil))
	}
}

// replace takes a pattern between slashes as a regular expression.
func replace(c *Call) (cty.Value, error) {
	text, old, replacement := c.Text(0), c.Text(1), c.Text(2)
	if len(old) < 3 || old[0] != '/' || old[len(old)-1] != '/' {
		if !c.expect(size{bytes: len(text) + strings.Count(text, old)*(len(replacement)-len(old))}) {
			return cty.NilVal, nil
		}
		return String(strings.ReplaceAll(text, old, replacement)), nil
	}
	pattern, err := c.compile(old[1:len(old)-1], text)
	if err != nil {
		return cty.NilVal, err
	}
	// Each $ may copy the whole of its match.
	copied := len(text) * (1 + strings.Count(replacement, "$"))
	if !c.expect(size{bytes: copied + matches(pattern, text, (MaxString-copied)/max(len(replacement), 1))*len(replacement)}) {
		return cty.NilVal, nil
	}
	return String(pattern.ReplaceAllString(text, replacement)), nil
}

// shellQuote quotes one word, or each word of a list.
func shellQuote(c *Call) (cty.Value, error) {
	c.walk(c.Args[0])
	if IsList(c.Args[0].Type()) {
		c.Args = c.list(0)
	}
	words := make([]string, len(c.Args))
	for i := range words {
		words[i] = host.Quote(c.Text(i))
	}
	return String(strings.Join(words, " ")), nil
}
