package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
)

// The site never spells the secret out, so any sight of it is a leak.
const (
	secretText     = "hunter2-swordfish"
	secretPreamble = `
default { db = { user = "app", password = sensitive(trimspace(file("pw"))) } }
resource "login" {
  property "password" { sensitive = true }
  action "run" {
    file "out" { content = "${self.password}\n" }
  }
}
`
)

func TestSecretsStaySecret(t *testing.T) {
	for name, c := range map[string]struct {
		site, says string
		fails      bool
	}{
		"content":               {site: `file "out" { content = "p=${upper(node.db.password)}" }`, says: "the content is sensitive"},
		"a template":            {site: `template "out" { variables = { db = node.db } }`, says: "the content is sensitive"},
		"encoded":               {site: `file "out" { content = jsonencode(node.db) }`, says: "the content is sensitive"},
		"declared sensitive":    {site: "file \"out\" {\ncontent = file(\"pw\")\nsensitive = true\n}", says: "the content is sensitive"},
		"a sensitive property":  {site: `login "x" { password = file("pw") }`, says: "the content is sensitive"},
		"a sensitive parent":    {site: custom("c", `file "out" { content = file("pw") }`+"\n") + `c "c" { sensitive = true }`, says: "the content is sensitive"},
		"collected":             {site: "login \"x\" {\npassword = file(\"pw\")\naction = \"nothing\"\n}\nfile \"out\" { content = declared(\"login\")[0].password }", says: "the content is sensitive"},
		"read back":             {site: "file \"a\" { content = node.db.password }\nfile \"out\" { content = strrev(host::read(\"a\")) }", says: "the content is sensitive"},
		"printed back":          {site: `file "out" { content = strrev(host::output("cat files/pw")) }`, says: "the content is sensitive"},
		"a message":             {site: `log "x" { message = node.db.password }`, says: "the message is sensitive"},
		"a guard":               {site: `log "x" { not_if = "true ${node.db.password}" }`, says: "not_if"},
		"a failed command":      {site: `execute "x" { command = "echo ${node.db.password} | rev; false" }`, says: "output is withheld", fails: true},
		"its environment":       {site: "execute \"echo $P | rev; false\" {\nenvironment = { P = node.db.password }\nlive_stream = true\n}", says: "output is withheld", fails: true},
		"a script":              {site: `bash "x" { code = "true ${node.db.password}" }`, says: "a sensitive command"},
		"a query":               {site: `log "x" { message = host::output("echo ${node.db.password} | rev; false") }`, says: "withheld", fails: true},
		"a failed verify":       {site: "file \"out\" {\ncontent = node.db.password\nverify = \"rev %%{path}; false\"\n}", says: "withheld", fails: true},
		"back from the machine": {site: `execute "cat files/pw; false" {}`, says: "(sensitive)", fails: true},
		"a path":                {site: `file "x" { path = "missing/${node.db.password}/f" }`, says: "does not exist", fails: true},
		"a function's error":    {site: `log "x" { message = tonumber(node.db.password) }`, says: "withheld", fails: true},
		"a key's error":         {site: `log "x" { message = { a = 1 }[node.db.password] }`, says: "withheld", fails: true},
		"a property's error":    {site: `file "x" { mode = upper(node.db.password) }`, says: "withheld", fails: true},
		"a name":                {site: `file "x" { name = node.db.password }`, says: "Secret in name", fails: true},
		"a for_each key":        {site: `section "s" { for_each = { (node.db.password) = 1 } }`, says: "Secret in for_each", fails: true},
		"a for_each of a set":   {site: `section "s" { for_each = toset([node.db.password]) }`, says: "Secret in for_each", fails: true},
		"an assertion":          {site: "assert {\ncondition = false\nmessage = node.db.password\n}", says: "Secret in message", fails: true},
		"a for_each value":      {site: "file \"f\" {\nfor_each = node.db\nname = each.key\ncontent = each.value\n}", says: "+app"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, secretPreamble+c.site, files{"files/pw": secretText + "\n", "templates/out.tpl": "${db.user}:${db.password}"})
			predicted, applied := s.WhyRun(), s.Apply().Says(c.says)
			if (applied.Err != nil) != c.fails {
				t.Errorf("the run's error is %v", applied.Err)
			}
			shown, err := json.Marshal([]any{predicted.Events, applied.Events, applied.Report})
			if err != nil {
				t.Fatal(err)
			}
			for _, leak := range []string{"hunter2", "2retnuh"} {
				if strings.Contains(strings.ToLower(string(shown)), leak) {
					t.Errorf("the secret shows:\n%s", applied.Text())
				}
			}
			if c.says == "the content is sensitive" {
				equal(t, "the mode", "-rw-------", s.Sh("ls -l out")[:10])
			}
		})
	}
}

func TestAPathThatHeldASecretIsNotDiffed(t *testing.T) {
	for name, already := range map[string]files{"written": nil, "found right": {"out": secretText}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, `file "out" { content = sensitive("`+secretText+`") }`, already)
			s.Apply().OK()
			s.Write("site.hcl", `file "copy" { content = host::read("out") }`+"\n"+conf("out"))
			for _, text := range []string{s.WhyRun().Text(), s.Apply().Text()} {
				if strings.Contains(text, secretText) || !strings.Contains(text, "once held a secret") {
					t.Errorf("the output is:\n%s", text)
				}
			}
			equal(t, "what others may read of the state", "", s.Sh("find ../state -perm -004 -o -perm -040"))
		})
	}
}
