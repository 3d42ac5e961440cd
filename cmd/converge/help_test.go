package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/kballard/go-shellquote"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	// An example may be inside $( ), and may end in a pipe or a redirection.
	invocation := regexp.MustCompile(`(?m)^  [^#\n]*?converge ((?:"[^"]*"|[^|<)\n])*)`)
	newParser := func() *kong.Kong { return kong.Must(&commandLine{}, kong.Vars{"version": ""}) }
	var check func(*kong.Node)
	check = func(command *kong.Node) {
		found := invocation.FindAllStringSubmatch(command.Detail, -1)
		if found == nil {
			t.Errorf("converge %s has no examples; give it a Help method in help.go", command.Path())
		}
		for _, match := range found {
			args, err := shellquote.Split(match[1])
			if err == nil {
				_, err = newParser().Parse(args)
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(match[0]), err)
			}
		}
		for _, child := range command.Children {
			if !child.Hidden {
				check(child)
			}
		}
	}
	check(newParser().Model.Node)
}
