package main

import (
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// slugFunction makes "Field Notes" into "field-notes". The engine sees to secrets
// and to values that wait for the host.
func slugFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			words := strings.Fields(strings.ToLower(args[0].AsString()))
			return cty.StringVal(strings.Join(words, "-")), nil
		},
	})
}
