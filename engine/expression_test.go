package engine_test

import (
	"strings"
	"testing"
)

const expressionPreamble = `
default {
  app  = { port = 80, tags = ["a", "b"], none = null }
  nfd  = "e` + "\u0301" + `"
}
function "fact" {
  params = [n]
  result = n <= 1 ? 1 : n * fact(n - 1)
}
function "or_else" {
  params = [value, fallback]
  result = value == null ? fallback : value
}
function "forever" {
  params = [n]
  result = [forever(n), forever(n)]
}
`

var expressionFiles = files{
	"files/motd":                "hi\n",
	"files/conf/a.ini":          "",
	"files/conf/deep/b.ini":     "",
	"templates/row.tpl":         "${key}=${node.app.port}",
	"data_bags/users/ann.json":  `{"id": "ann", "uid": 1000, "big": 12345678901234567890}`,
	"data_bags/users/README.md": "not an item",
}

func TestExpressions(t *testing.T) {
	for expr, want := range map[string]string{
		`true ? {a = true, b = "x"} : {}`:             `{"a":true,"b":"x"}`,
		`false ? 1 : "x"`:                             `"x"`,
		`true ? 1 : node.app.missing`:                 `1`,
		`node.app.none != null && node.app.none.x`:    `false`,
		`node.app.none == null || node.app.none.x`:    `true`,
		`try(node.app.missing, node.app.none.x, "d")`: `"d"`,
		`can(node.app.missing)`:                       `false`,
		`lookup(node, "missing", null)`:               `null`,
		`lookup(node, "app", {}).port`:                `80`,
		`lookup({a = 1}, "a")`:                        `1`,
		`node["app"]["tags"][1]`:                      `"b"`,
		`[node.name, node.environment, node.roles]`:   `["test","_default",[]]`,
		`fact(10)`:           `3628800`,
		`or_else(null, "d")`: `"d"`,
		`[for i, t in node.app.tags : "${i}${t}" if i > 0]`:                                                       `["1b"]`,
		`{for t in ["a", "b", "a"] : t => 1...}`:                                                                  `{"a":[1,1],"b":[1]}`,
		`[{a = 1}, {a = 2}][*].a`:                                                                                 `[1,2]`,
		`node.app.none[*]`:                                                                                        `[]`,
		`sort(["b", "a"]) == ["a", "b"]`:                                                                          `true`,
		`[1 == "1", 7 % 4, 1 / 4, -2 * 3, !true]`:                                                                 `[false,3,0.25,-6,false]`,
		`deep_merge({a = {x = 1, l = [1]}}, null, {a = {y = 2, l = [2]}})`:                                        `{"a":{"l":[2],"x":1,"y":2}}`,
		`[compact({a = null, b = ""}), compact(["", null, "x"])]`:                                                 `[{"b":""},["x"]]`,
		`shell_quote("it's $x")`:                                                                                  `"'it'\\''s $x'"`,
		`shell_quote(["a b", "", "c"])`:                                                                           `"'a b' '' c"`,
		`[length("añb"), length({a = 1}), length(range(5000))]`:                                                   `[3,1,5000]`,
		`[range(3), range(3, 0), range(0, 1, 0.5)]`:                                                               `[[0,1,2],[3,2,1],[0,0.5]]`,
		`[distinct([1, "1", 1]), concat([1], ["a"]), element([1, 2], 3)]`:                                         `[[1,"1"],[1,"a"],2]`,
		`[contains([1, [2]], [2]), index(["a", "b"], "b"), one([])]`:                                              `[true,1,null]`,
		`[sum([1, 2.5]), alltrue([]), anytrue([false, true])]`:                                                    `[3.5,true,true]`,
		`[coalesce(null, "", "x"), chunklist([1, 2, 3], 2)]`:                                                      `["x",[[1,2],[3]]]`,
		`[setproduct(["a"], [1, 2]), transpose({a = ["x"], b = ["x"]})]`:                                          `[[["a",1],["a",2]],{"x":["a","b"]}]`,
		`[toset(["b", "a", "b"]), tostring(1), tonumber("2")]`:                                                    `[["a","b"],"1",2]`,
		`[join(",", [1, "a"]), format("%03d", 7), max([1, 9]...)]`:                                                `["1,a","007",9]`,
		`[replace("a.b", ".", "-"), replace("a1", "/[0-9]/", "<$0>") == "a<1>"]`:                                  `["a-b",true]`,
		`[cidrhost("10.0.0.0/24", 5), regex("v(\\d+)", "v12")]`:                                                   `["10.0.0.5",["12"]]`,
		`[base64decode(base64encode("x")), substr(sha256("a"), 0, 6)]`:                                            `["x","ca9781"]`,
		`[yamldecode("a: [1]"), jsondecode("{\"a\": null}")]`:                                                     `[{"a":[1]},{"a":null}]`,
		`[file("motd"), file("files/motd"), fileexists("nope")]`:                                                  `["hi\n","hi\n",false]`,
		`fileset("conf", "**/*.ini")`:                                                                             `["a.ini","deep/b.ini"]`,
		`templatefile("row.tpl", {key = "port"})`:                                                                 `"port=80"`,
		`data_bag("users")`:                                                                                       `{"ann":{"big":12345678901234567890,"id":"ann","uid":1000}}`,
		`base64encode(node.nfd)`:                                                                                  `"ZcyB"`,
		`[issensitive(upper(sensitive("x"))), issensitive("x")]`:                                                  `[true,false]`,
		`[host::exists("files"), host::glob("files/conf/*")]`:                                                     `[true,["files/conf/a.ini","files/conf/deep"]]`,
		`[host::read("files/motd"), try(host::read("nope"), "d")]`:                                                `["hi\n","d"]`,
		`host::output("echo a; echo")`:                                                                            `"a\n"`,
		`host::output(["sh", "-c", "cat; echo $X; exit 3"], {input = "i", environment = {X = 1}, returns = [3]})`: `"i1"`,
	} {
		t.Run(expr, func(t *testing.T) {
			s := newSite(t, expressionPreamble+`log "x" { message = jsonencode(`+expr+`) }`, expressionFiles)
			equal(t, "value", []string{want}, logged(s.Apply().OK()))
		})
	}
}

func TestExpressionErrors(t *testing.T) {
	for expr, want := range map[string]string{
		`try(node.ap.port, 1)`:                  `node.ap is not set. Did you mean "app"?`,
		`can(node.missing)`:                     `lookup(node, "missing", null)`,
		`node.app.prot`:                         `node.app.prot is not set. Did you mean "port"?`,
		`try(uper("a"), "")`:                    `Did you mean "upper"?`,
		`true ? 1 : nod.app`:                    `Did you mean "node"?`,
		`exists("x")`:                           `Did you mean "host::exists"?`,
		`facts.platfrom`:                        `Did you mean "platform"?`,
		`host::exists("x") ? node.app.prot : 1`: `node.app.prot is not set`,
		`host::output("x", {usr = "a"})`:        `Did you mean "user"?`,
		`try(host::output("exit 1"), "hidden")`: "exited with status 1",
		`try(host::output(["no-such"]), "")`:    "not found",
		`host::read("nope")`:                    "no such file",
		`fact(1, 2)`:                            "fact takes 1, and is given 2",
		`try(forever(1), 0)`:                    "Recursion too deep",
		`"a" + "b"`:                             `To join strings`,
		`1 / 0`:                                 "divides by zero",
		`"a${node.app.tags}"`:                   "Use join() or jsonencode()",
		`range(1e9)`:                            "more than 1000000 elements",
		`1e999999`:                              "over a thousand digits",
		`append([1])`:                           "use concat()",
		`file("../x")`:                          "outside the files folder",
		`data_bag("user")`:                      `Did you mean "users"?`,
		`"e\u0301"`:                             "Type the characters themselves",
		`{for t in ["a", "a"] : t => 1}`:        "Duplicate key",
		strings.Repeat("[", 300):                "may nest 256 deep",
		strings.Repeat("!", 3000) + "true":      "may chain 2000 operators",
		strings.Repeat(`"${`, 100_000):          "may nest 256 deep",
		"{for x in [] : x => " + strings.Repeat("!\n", 3000): "may chain 2000 operators",
	} {
		t.Run(expr[:min(len(expr), 40)], func(t *testing.T) {
			newSite(t, expressionPreamble+`log "x" { message = jsonencode(`+expr+`) }`, expressionFiles).Apply().Fails("site.hcl:", want)
		})
	}
}

func TestTemplateFiles(t *testing.T) {
	for name, c := range map[string]struct{ template, want string }{
		"another language's directives": {"%{HTTP_HOST} %{%Y}t %{ifname} $${HOME} %%{if}", "%{HTTP_HOST} %{%Y}t %{ifname} ${HOME} %{if}"},
		"directive lines vanish":        {"a\n  %{ for x in l }\n  %{ if x > 1 }  \n  ${x}\n  %{ endif }\n%{ endfor }\nb\n", "a\n  2\nb\n"},
		"with trim markers":             {"a\n%{~ for x in l ~}\n  ${x}\n%{~ endfor ~}\n\nb", "a\n  1\n  2\n\nb"},
		"inline directives":             {"%{ if true }a%{ else }b%{ endif }\nc", "a\nc"},
		"a last line with no end":       {"%{ if true }\na\n%{ endif }", "a\n"},
		"CRLF":                          {"a\r\n%{ if true }\r\nb\r\n%{ endif }\r\nc\r", "a\r\nb\r\nc\r"},
		"BOM":                           {"\ufeff${l[0]}", "\ufeff1"},
		"not NFC":                       {"e\u0301 \uf900 \u2126 ${e}\u0301", "e\u0301 \uf900 \u2126 e\u0301"},
		"Latin-1":                       {"caf\xe9 \xff${e}", "caf\xe9 \xffe"},
		"private use":                   {"\U0010fe41", "\U0010fe41"},
		"one number":                    {"${l[0]}", "1"},
		"empty":                         {"", ""},
		"reads the host":                {`${host::read("site.hcl") != ""}`, "true"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `template "out" { variables = { l = [1, 2], e = "e" } }`, files{"templates/out.tpl": c.template})
			s.Apply().OK()
			equal(t, "content", c.want, s.Read("out"))
		})
	}
}

func TestBytesStayBytes(t *testing.T) {
	const odd = "e\u0301\uf900"
	s := newSite(t, `
file "literal" { content = "`+odd+`" }
file "function" { content = trimspace(file("raw")) }
file "bag" { content = data_bag("b").i.text }
file "host" { content = host::read(one(host::glob("found/*"))) }
cookbook_file "raw" {}
file "`+odd+`" {}
`, files{"files/raw": odd + "\xff\x00", "data_bags/b/i.json": `{"text": "e\u0301\uf900"}`, "found/" + odd: odd})
	s.Apply().OK()
	for name, want := range map[string]string{"literal": odd, "function": odd + "\xff\x00", "bag": odd, "host": odd, "raw": odd + "\xff\x00", odd: ""} {
		equal(t, name, want, s.Read(name))
	}
}

func TestSavedFormsOfAFileMeanTheSame(t *testing.T) {
	const site = "# é\nfile \"out\" {\n  content = <<-EOT\n    a\n    é\n  EOT\n}\n"
	utf16 := "\xff\xfe"
	for _, c := range site {
		utf16 += string([]byte{byte(c), 0})
	}
	for name, saved := range map[string]string{"CRLF": strings.ReplaceAll(site, "\n", "\r\n"), "BOM": "\ufeff" + site, "UTF-16": utf16} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, saved)
			s.Apply().OK()
			equal(t, "content", "a\né\n", s.Read("out"))
		})
	}
	newSite(t, "\nlog \"caf\xe9\" {}").Apply().Fails("site.hcl:2", "Save the file as UTF-8")
	newSite(t, strings.ReplaceAll(site, "\n", "\r")).Apply().Fails("site.hcl:1", "LF or CRLF line ends")
	newSite(t, "\n\u00a0log \"x\" {}").Apply().Fails("site.hcl:2", "U+00A0")
}
