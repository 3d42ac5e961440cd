package host

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

type kernelFact struct {
	Name     factText `json:"name"`
	Release  factText `json:"release"`
	Version  factText `json:"version"`
	Machine  factText `json:"machine"`
	nodeName string
}

func readKernel() kernelFact {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return kernelFact{}
	}
	text := func(field []byte) factText { return factText(unix.ByteSliceToString(field)) }
	return kernelFact{
		Name: text(name.Sysname[:]), Release: text(name.Release[:]), Version: text(name.Version[:]),
		Machine: text(name.Machine[:]), nodeName: string(text(name.Nodename[:])),
	}
}

func (s *factSources) machineID() factText {
	id := cmp.Or(s.read("etc/machine-id"), s.read("var/lib/dbus/machine-id"))
	if id == "uninitialized" { // An image that has not booted yet.
		return ""
	}
	return factText(id)
}

func (s *factSources) uptime() *int {
	whole, _, _ := strings.Cut(s.read("proc/uptime"), ".")
	seconds, err := strconv.Atoi(whole)
	if err != nil {
		return nil
	}
	return &seconds
}

type timeFact struct {
	Timezone factText `json:"timezone"`
}

func readTimeZone() timeFact {
	zone, _ := time.Now().Zone()
	return timeFact{factText(zone)}
}

type accountsFact struct {
	Passwd map[string]passwdFact `json:"passwd"`
	Group  map[string]groupFact  `json:"group"`
}

type passwdFact struct {
	UID   int    `json:"uid"`
	GID   int    `json:"gid"`
	Gecos string `json:"gecos"`
	Dir   string `json:"dir"`
	Shell string `json:"shell"`
}

type groupFact struct {
	GID     int      `json:"gid"`
	Members []string `json:"members"`
}

// accounts lists the local files only: a directory service may be huge or down.
func (s *factSources) accounts() accountsFact {
	etc := accountsFact{map[string]passwdFact{}, map[string]groupFact{}}
	for name, fields := range s.accountTable("etc/passwd") {
		uid, badUID := strconv.Atoi(fields[2])
		gid, badGID := strconv.Atoi(fields[3])
		if name == fields[0] && len(fields) >= 7 && badUID == nil && badGID == nil {
			etc.Passwd[name] = passwdFact{uid, gid, fields[4], fields[5], fields[6]}
		}
	}
	for name, fields := range s.accountTable("etc/group") {
		if gid, err := strconv.Atoi(fields[2]); name == fields[0] && err == nil {
			etc.Group[name] = groupFact{gid, strings.FieldsFunc(fields[3], func(c rune) bool { return c == ',' })}
		}
	}
	return etc
}

func (s *factSources) accountTable(path string) accountTable {
	table, _ := parseAccounts([]byte(s.read(path))) // It skips what it cannot parse.
	return table
}

func (s *factSources) rootGroup() factText {
	if root := s.accountTable("etc/passwd")["root"]; root != nil {
		if group := s.accountTable("etc/group")[root[3]]; group != nil {
			return factText(group[0])
		}
	}
	return ""
}

func (s *factSources) currentUser(ctx context.Context) (factText, error) {
	user, _ := s.reader.User(ctx, strconv.Itoa(os.Geteuid())) // A uid may have no name.
	if s.os == "darwin" {
		// Its users are not in /etc/passwd, and it has no getent.
		return factText(cmp.Or(user.Name, os.Getenv("USER"))), nil
	}
	return factText(user.Name), nil
}
