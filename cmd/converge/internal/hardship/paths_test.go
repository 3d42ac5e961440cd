package hardship

import (
	"strings"
	"testing"
)

func TestOddPaths(t *testing.T) {
	long := strings.Repeat("n", 255)
	forced := func(lines ...string) string {
		return block("file", "f", append(lines, setsNew, "force_unlink = true")...)
	}
	play(t, "", map[string]scenario{
		"the longest name": {
			block("directory", long) + block("file", long+"/"+long, setsNew) + block("link", long+"/."+long[1:], `to = "x"`),
			`n=` + long + `; apply; echo old > $n/$n; apply; holds $n/$n new; quiet`,
		},
		"too long a name":     {block("file", long+"n"), `fails 'file name too long'`},
		"too long a path":     {block("file", "f", `path = join("/", range(200000))`), `fails 'file name too long'; test $(wc -c < ../out) -lt 2000`},
		"too long a pattern":  {block("file", "f", `only_if = host::glob(join("*/", range(200000))) == []`), `fails 'file name too long'`},
		"odd characters":      {block("file", "f", `path = "-a b\n*\u001b"`, setsNew), `apply; quiet; holds ./-a* new; if grep -q "$(printf '\033')" ../out; then false; fi`},
		"dots after no such":  {block("link", "nowhere/../f", `to = "x"`), `echo old > f; fails 'nowhere does not exist'; holds f old`},
		"a pipe":              {block("file", "f", setsNew), `mkfifo f; fails 'is a named pipe'; test -p f`},
		"a pipe, by force":    {forced(), `mkfifo f; apply; holds f new`},
		"a pipe that is read": {block("file", "f", `content = host::read("p")`), `mkfifo p; fails 'is a named pipe'`},
		"a pipe in the site":  {block("cookbook_file", "f"), `mkfifo files; fails 'There is no f'`},
		"a loop in the site": {
			block("log", "l", `message = join("", fileset("d", "**"))`), `mkdir -p files/d; ln -s . files/d/a; ln -s . files/d/b; fails 'too many levels'`,
		},
		"odd entries in the site": {
			block("log", "l", `message = jsonencode([fileset("none", "*"), fileset("d", "*/x")])`),
			`mkdir -p files/d/e; touch files/d/f files/d/e/x; ln -s nowhere files/d/l; apply; says '[[],["e/x"]]'`,
		},
		"force stops at a link to a pipe": {
			forced(), `mkfifo p; ln -s p f; fails 'is a symbolic link to the named pipe'; test -p p`,
		},
		"force stops at a link to a directory": {
			forced(), `mkdir d; touch d/kept; ln -s d f; fails 'is a symbolic link to the directory'; test -e d/kept`,
		},
		"a link that cannot be made": {
			block("link", "f", `to = join("", range(5000))`, "force_unlink = true"), `echo old > f; fails 'too long'; holds f old`,
		},
		"a directory under the staging name": {
			block("file", "f", setsNew, `verify = "echo %%{path} > staged"`),
			`apply; rm f; taken=$(cat staged); mkdir "$taken"; touch "$taken/kept"; apply; holds f new; rm "$taken/kept"; rmdir "$taken"`,
		},
	})
}

// These are faults that users of other tools have reported.
func TestFieldReports(t *testing.T) {
	const unnormal = "\uf900 \u0e01\u0e48\u0e38"
	const script = "echo ${HOME:+set} %{x} $${y}"
	play(t, "", map[string]scenario{
		"a number is no mode": {block("file", "f", "mode = 0644"), `fails 'write "0644"'; absent f`},
		"special bits stay": {
			block("file", "f", setsNew, `mode = "4755"`) + block("directory", "d", `mode = "1777"`) + block("file", "kept", setsNew),
			`touch kept; chmod 4711 kept; apply; mode f 4755; mode d 1777; mode kept 4711; quiet`,
		},
		"a link stays a link, as written": {
			block("file", "l", setsNew) + block("link", "m", `to = "d/../d/f"`),
			`mkdir d; touch d/f; ln -s ./d/f l; apply; holds d/f new; is "$(readlink l) $(readlink m)" './d/f d/../d/f'; quiet`,
		},
		"a correct file is not touched": {
			block("file", "f", setsNew, `mode = "0644"`),
			`printf new > f; chmod 644 f; touch -t 200001010000 f; ln f twin; quiet; test f -ef twin; test site.hcl -nt f`,
		},
		"text is not normalised": {
			block("file", "literal", `content = "`+unnormal+`"`) + block("template", "rendered") + block("cookbook_file", "copied"),
			`mkdir templates files; printf '` + unnormal + `' | tee templates/rendered.tpl > files/copied
apply; for f in literal rendered copied; do cmp $f files/copied; done; quiet`,
		},
		"a script needs no escapes": {
			block("bash", "b", `code = file("script")`), `mkdir files; echo '` + script + ` > said' > files/script; HOME=/ apply; grep -qF 'set %{x}' said`,
		},
		"the error suggests the escape": {block("bash", "b", `code = "echo ${HOME}"`), `fails 'write $${HOME}'`},
	})
}
