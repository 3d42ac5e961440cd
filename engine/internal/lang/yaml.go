package lang

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxYAML is lower than the limit on JSON, as YAML is far slower to read.
const MaxYAML = 4 << 20

// measureYAML checks the limits on a value, with aliases expanded. It uses a
// second parser because cty's has no limits, and can overflow the stack.
func measureYAML(text string) error {
	if len(text) > MaxYAML {
		return fmt.Errorf("a YAML document may have %d MiB", MaxYAML>>20)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	values := 0
	var visit func(node *yaml.Node, depth int) error
	visit = func(node *yaml.Node, depth int) error {
		if node.Alias != nil {
			node = node.Alias
		}
		values++
		err := checkData(values, depth)
		quoted := node.Style != 0 && node.Style&yaml.TaggedStyle == 0
		if err == nil && !quoted && looksLikeANumber(node.Value) {
			err = checkSpelling(node.Value)
		}
		for i := 0; i < len(node.Content) && err == nil; i++ {
			err = visit(node.Content[i], depth+1)
		}
		return err
	}
	return visit(&document, -1)
}

func looksLikeANumber(text string) bool {
	const digits = "+-._0123456789"
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text[:min(len(text), maxExponent+1)]), "e")
	return mantissa != "" && strings.Trim(mantissa, digits) == "" && strings.Trim(exponent, digits) == ""
}
