package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"time"
)

const defaultConnectTimeout = 15 * time.Second

// settings is what ssh_config says of one host, by lower-case keyword.
type settings map[string][]string

// resolve asks OpenSSH itself, which connects to nothing for that. No library
// reads Match blocks, and the stock configuration of RHEL has one.
func (c *Client) resolve(ctx context.Context, destination string, jumps string) (settings, error) {
	args := []string{"-G"}
	if c.ConfigFile != "" {
		args = append(args, "-F", c.ConfigFile)
	}
	if jumps != "" {
		args = append(args, "-J", jumps)
	}
	output, err := exec.CommandContext(ctx, "ssh", append(args, "-T", "--", destination)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("read the SSH configuration: %s", strings.TrimSpace(string(exit.Stderr))))
	} else if err != nil {
		return nil, fmt.Errorf("read the SSH configuration, which needs OpenSSH's client: %w", err)
	}
	s := settings{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		s[keyword] = append(s[keyword], value)
	}
	return s, nil
}

func (s settings) get(keyword string) string {
	if values := s[keyword]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

func (s settings) address() string { return net.JoinHostPort(s.get("hostname"), s.get("port")) }

func (s settings) connectTimeout() time.Duration {
	seconds, _ := strconv.Atoi(s.get("connecttimeout"))
	return cmp.Or(time.Duration(seconds)*time.Second, defaultConnectTimeout)
}

// expand replaces the tokens that ssh -G leaves in a path or a command.
func (s settings) expand(text string) string {
	home, _ := os.UserHomeDir()
	pairs := []string{"%%", "%", "%d", home, "%h", s.get("hostname"), "%n", s.get("host"), "%p", s.get("port"), "%r", s.get("user")}
	if account, err := user.Current(); err == nil {
		home = cmp.Or(home, account.HomeDir)
		pairs = append(pairs, "%u", account.Username, "%i", account.Uid)
	}
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		text = strings.ReplaceAll(home, "%", "%%") + "/" + rest
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// files returns the paths that keywords list on one line each.
func (s settings) files(keywords ...string) (paths []string) {
	for _, keyword := range keywords {
		// The list is not quoted, so a blank separates paths only before another.
		for _, field := range strings.Fields(s.get(keyword)) {
			if last := len(paths) - 1; last >= 0 && !strings.ContainsAny(field[:1], "/~%") && !exists(paths[last]) {
				paths[last] += " " + field
			} else {
				paths = append(paths, s.expand(field))
			}
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
