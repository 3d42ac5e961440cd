package resource

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/converge/converge/engine/host"
)

// Mode is a file mode, written as a quoted octal string.
type Mode host.Perm

// TypeName implements [Decoder].
func (*Mode) TypeName() string { return "mode" }

// Decode implements [Decoder].
func (m *Mode) Decode(value any) error {
	if number, ok := value.(json.Number); ok {
		return fmt.Errorf(`HCL reads a number as decimal, so a mode needs quotes: write "%04s"`, number.String())
	}
	text, _ := value.(string)
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	if err != nil {
		return Mismatch(`an octal mode from "0000" to "7777"`, value)
	}
	*m = Mode(bits)
	return nil
}

// Perm returns the mode as the host takes it; nil stays nil.
func (m *Mode) Perm() *host.Perm { return (*host.Perm)(m) }

// Account is a user or group: a name or a number.
type Account string

// TypeName implements [Decoder].
func (*Account) TypeName() string { return "name or id" }

// Decode implements [Decoder].
func (a *Account) Decode(value any) error {
	text, _ := wholeAsText(value).(string)
	if text == "" || text[0] == '-' || strings.ContainsAny(text, ":\n\x00") {
		return Mismatch("the name or id of an account", value)
	}
	*a = Account(text)
	return nil
}

// Command is the arguments of a program. A string is a command line for
// /bin/sh; a list is run as it is, with no shell.
type Command []string

// TypeName implements [Decoder].
func (*Command) TypeName() string { return "string or list(string)" }

// Decode implements [Decoder].
func (c *Command) Decode(value any) error {
	switch value := value.(type) {
	case string:
		if strings.TrimSpace(value) == "" {
			return errors.New("the command is empty")
		}
		*c = host.Shell(value)
		return nil
	case []any:
		if len(value) == 0 {
			return errors.New("the command is empty")
		}
		words := make([]any, len(value))
		for i, word := range value {
			words[i] = wholeAsText(word)
		}
		return Decode(any(words), (*[]string)(c))
	default:
		return Mismatch("a command line or a list of arguments", value)
	}
}

// Backups is how many old versions of a file to keep; false means none.
type Backups int

// TypeName implements [Decoder].
func (*Backups) TypeName() string { return "number or false" }

// Decode implements [Decoder].
func (b *Backups) Decode(value any) error {
	if value == false {
		*b = 0
	} else if err := Decode(value, (*int)(b)); err != nil || *b < 0 {
		return Mismatch("a number of copies, or false", value)
	}
	return nil
}

// Path is a path on the machine, absolute or from the site's folder.
type Path string

// TypeName implements [Decoder].
func (*Path) TypeName() string { return "path" }

// Decode implements [Decoder].
func (p *Path) Decode(value any) error {
	if err := decodeString(value, (*string)(p)); err != nil {
		return err
	}
	if *p == "" || strings.Contains(string(*p), "\x00") {
		return Mismatch("a path", value)
	}
	return nil
}

// Checksum is a SHA-256 digest, in lower-case hexadecimal once decoded.
type Checksum string

// TypeName implements [Decoder].
func (*Checksum) TypeName() string { return "string" }

// Decode implements [Decoder].
func (c *Checksum) Decode(value any) error {
	text, _ := value.(string)
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if len(text) != 64 || strings.Trim(text, "0123456789abcdef") != "" {
		return Mismatch("a SHA-256 digest of 64 hexadecimal digits", value)
	}
	*c = Checksum(text)
	return nil
}
