package account

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/converge/converge/engine/host"
)

// shadow is a user's entry in /etc/shadow.
type shadow struct {
	hash              string
	inactive, expires int
}

// newShadow is the entry that useradd makes.
func newShadow() shadow { return shadow{"!", Never, Never} }

const secondsPerDay = 24 * 60 * 60

// day is a date in days since 1970, which prints as the tools take it.
type day int

func (d day) String() string {
	if d == Never {
		return ""
	}
	return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly)
}

// ParseExpiry reads a date written YYYY-MM-DD. The empty string is [Never].
func ParseExpiry(text string) (int, error) {
	if text == "" {
		return Never, nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil || date.Unix() < secondsPerDay {
		return 0, fmt.Errorf("%.40q is not a date after 1970-01-01, written YYYY-MM-DD", text)
	}
	return int(date.Unix() / secondsPerDay), nil
}

func parseShadow(data []byte) (map[Name]shadow, error) {
	entries := map[Name]shadow{}
	for line := range strings.Lines(string(data)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), ":")
		if _, seen := entries[Name(fields[0])]; len(fields) >= 8 && !seen {
			entries[Name(fields[0])] = shadow{fields[1], numberOr(fields[6], 10, Never), numberOr(fields[7], 10, Never)}
		}
	}
	return entries, nil
}

func numberOr(text string, base, fallback int) int {
	number, err := strconv.ParseInt(text, base, 32)
	if err != nil {
		return fallback
	}
	return int(number)
}

func (s ShadowUtils) shadow(h *host.Reader, name Name) (shadow, error) {
	if entry, ok := host.Assumed[shadow](h, string(name)); ok {
		return entry, nil
	}
	entries, err := host.Parsed(h, s.root+"/etc/shadow", parseShadow)
	entry, ok := entries[name]
	if err == nil && !ok {
		err = fmt.Errorf("the user %s is not in /etc/shadow, so its password and expiry cannot be managed here", name)
	}
	return entry, err
}

func (u User) overShadow(entry shadow) shadow {
	return shadow{entry.hash, valueOr(u.Inactive, entry.inactive), valueOr(u.Expires, entry.expires)}
}

func (s shadow) locked() bool { return strings.HasPrefix(s.hash, "!") }

// hasPassword reports whether there is a hash, locked or not.
func (s shadow) hasPassword() bool { return strings.Trim(s.hash, "!*") != "" }

// setPassword keeps a lock, or the actions create and lock would undo each
// other in every run. The hash travels on standard input.
func setPassword(want User, have shadow) []Change {
	if want.Password == nil || have.hash == *want.Password || have.hash == "!"+*want.Password {
		return nil
	}
	entry := want.overShadow(have)
	entry.hash = *want.Password
	if have.locked() && have.hasPassword() && !entry.locked() {
		entry.hash = "!" + entry.hash
	}
	command := tool("chpasswd", "--encrypted")
	command.Input, command.Sensitive = fmt.Sprintf("%s:%s\n", want.Name, entry.hash), true
	return []Change{{"set the password of " + string(want.Name), command, []host.Effect{host.Assume(string(want.Name), entry)}}}
}

// SetLock implements [Database]. An account without a password stays locked:
// unlocking it would let anyone in, and usermod refuses to.
func (s ShadowUtils) SetLock(h *host.Reader, name Name, locked bool) ([]Change, error) {
	entry, err := s.shadow(h, name)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for entry.locked() != locked && (locked || entry.hasPassword()) {
		verb := "lock"
		if locked {
			entry.hash = "!" + entry.hash
		} else {
			verb, entry.hash = "unlock", entry.hash[1:]
		}
		changes = append(changes, Change{
			fmt.Sprintf("%s the password of %s", verb, name), tool("usermod", "--"+verb, "--", string(name)),
			[]host.Effect{host.Assume(string(name), entry)},
		})
	}
	return changes, nil
}
