package engine_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/converge/converge/engine"
)

func TestTheLanguageManualCompiles(t *testing.T) {
	manual, err := os.ReadFile("../docs/language.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		if _, err := engine.Compile(t.Context(), newSite(t, example[1]).Config); err != nil {
			t.Errorf("%v\nin:\n%s", err, example[1])
		}
	}
}
