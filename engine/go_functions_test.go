package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/converge/converge/engine/resource/resourcetest"
)

// siteWithShout has a function that knows nothing of marks or unknown values,
// and that quotes its argument when it fails.
func siteWithShout(t *testing.T, siteFile string) *resourcetest.Site {
	s := newSite(t, siteFile, files{"secrets/word.age": "hunter2"})
	s.Config.Decrypt = func(encrypted []byte) ([]byte, error) { return encrypted, nil }
	s.Config.Functions = map[string]function.Function{"shout": function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			loud := strings.ToUpper(args[0].AsString())
			switch {
			case strings.HasSuffix(loud, "?"):
				return cty.NilVal, fmt.Errorf("%s is a question", loud)
			case strings.HasSuffix(loud, "!"):
				panic(loud + " is too loud")
			}
			return cty.StringVal(loud), nil
		},
	})}
	return s
}

func hidesTheWord(t *testing.T, result resourcetest.Result) {
	t.Helper()
	if text := fmt.Sprint(result.Text(), result.Err); strings.Contains(strings.ToLower(text), "hunter2") {
		t.Errorf("the secret shows:\n%s", text)
	}
}

func TestAGoFunctionOfASecretGivesASecret(t *testing.T) {
	for _, argument := range []string{`secret("word")`, `"${secret("word")}${host::read("empty")}"`} {
		s := siteWithShout(t, `file "out" { content = shout(`+argument+`) }`)
		s.Write("empty", "")
		hidesTheWord(t, s.WhyRun().OK())
		hidesTheWord(t, s.Apply().OK())
		equal(t, "content", "HUNTER2", s.Read("out"))
		equal(t, "mode", "out", s.Sh("find out -perm 600"))
	}
}

func TestAGoFunctionFailsWithoutShowingASecret(t *testing.T) {
	for ending, cause := range map[string]string{"?": "is a question", "!": "is too loud"} {
		siteWithShout(t, `file "out" { content = shout("a`+ending+`") }`).Apply().Fails("site.hcl:1", cause)
		hidesTheWord(t, siteWithShout(t, `file "out" { content = shout("${secret("word")}`+ending+`") }`).Apply().Fails("withheld"))
	}
}

func TestAGoFunctionWaitsForTheHost(t *testing.T) {
	s := siteWithShout(t, conf("early")+`file "out" { content = shout(host::read("early")) }`)
	s.WhyRun().OK().Says("+EARLY")
	s.Apply().OK()
	equal(t, "content", "EARLY", s.Read("out"))

	siteWithShout(t, `file "out" { name = shout(host::read("early")) }`).Apply().Fails("host::")
}

func TestAGoFunctionCannotBeRedefined(t *testing.T) {
	siteWithShout(t, `function "shout" { result = 1 }`).Apply().Fails("Duplicate function")

	s := siteWithShout(t, "")
	s.Config.Functions["upper"] = s.Config.Functions["shout"]
	s.Apply().Fails("Duplicate function", `"upper"`)
}
