package account

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/converge/converge/providers/pattern"
)

// Key is a line of an authorized_keys file.
type Key struct {
	// Options are joined by commas.
	Options             string
	Type, Data, Comment string
}

var (
	keyLine = pattern.Lazy(`^(\S+)[ \t]+([A-Za-z0-9+/]+=*)(?:[ \t]+(.*))?$`)
	// keyOptions ends at the first blank outside quotes, in which only \" is an escape.
	keyOptions = pattern.Lazy(`^((?:\\"|"(?:\\"|[^"])*"|[^ \t"])+)[ \t]+`)
	keyOption  = pattern.Lazy(`^[A-Za-z][A-Za-z0-9-]*$`)
)

// ParseKey reads one line: a public key, perhaps with options and a comment.
func ParseKey(line string) (Key, error) {
	line = strings.TrimSpace(line)
	if strings.ContainsAny(line, "\n\r\x00") {
		return Key{}, errors.New("it must be one public key on one line")
	}
	key, ok := parseBareKey(line)
	if options := keyOptions().FindStringSubmatch(line); !ok && options != nil {
		key, ok = parseBareKey(line[len(options[0]):])
		key.Options = options[1]
	}
	if !ok || line[0] == '#' {
		return Key{}, errors.New(`it is not a public key as in a .pub file: "ssh-ed25519 AAAA... comment"`)
	}
	return key, nil
}

// parseBareKey knows a key of any type by its data, which repeats the type.
func parseBareKey(line string) (Key, bool) {
	fields := keyLine().FindStringSubmatch(line)
	if fields == nil {
		return Key{}, false
	}
	data, err := base64.StdEncoding.Strict().DecodeString(fields[2])
	header := append(binary.BigEndian.AppendUint32(nil, uint32(len(fields[1]))), fields[1]...)
	rest, typed := bytes.CutPrefix(data, header)
	return Key{Type: fields[1], Data: fields[2], Comment: fields[3]}, err == nil && typed && len(rest) > 0
}

// JoinKeyOptions returns options, each NAME or NAME=VALUE, as [Key] holds them.
// A value is quoted unless it is already.
func JoinKeyOptions(options []string) (string, error) {
	joined := make([]string, len(options))
	for i, option := range options {
		name, value, hasValue := strings.Cut(option, "=")
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = strings.ReplaceAll(value[1:len(value)-1], `\"`, `"`)
		}
		switch {
		case !keyOption().MatchString(name):
			return "", fmt.Errorf("%.40q cannot name an option; give each option as an element of its own", name)
		case strings.ContainsAny(value, "\n\r\x00") || strings.HasSuffix(value, `\`):
			return "", fmt.Errorf("the value of %s cannot hold a line break or end in a backslash", name)
		case hasValue:
			name += `="` + strings.ReplaceAll(value, `"`, `\"`) + `"`
		}
		joined[i] = name
	}
	return strings.Join(joined, ","), nil
}

func (k Key) String() string {
	return strings.TrimSpace(k.Options + " " + k.Type + " " + k.Data + " " + k.Comment)
}

// In reports whether a line of a file holds k, and returns the line that k
// wants in its place. A key without a comment keeps the line's.
func (k Key) In(line string) (string, bool) {
	if !strings.Contains(line, k.Data) {
		return "", false
	}
	have, err := ParseKey(line)
	if err != nil || have.Data != k.Data {
		return "", false
	}
	if k.Comment = cmp.Or(k.Comment, have.Comment); k == have {
		return line, true
	}
	return k.String(), true
}
