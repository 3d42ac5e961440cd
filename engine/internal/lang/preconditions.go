package lang

import (
	"errors"
	"math"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// precondition refuses converted arguments on which one of cty's functions
// would panic, or never return.
type precondition func(c *Call, args []cty.Value) error

func preconditions() map[string]precondition {
	return map[string]precondition{
		"yamldecode": func(_ *Call, args []cty.Value) error { return measureYAML(rawText(args[0])) },
		"parseint":   func(_ *Call, args []cty.Value) error { return checkDigits(rawText(args[0])) },
		"log":        givesANumber(func(x, base float64) float64 { return math.Log(x) / math.Log(base) }),
		"pow":        givesANumber(math.Pow),
		"indent": func(c *Call, _ []cty.Value) error {
			if c.number(0).Sign() < 0 {
				return function.NewArgErrorf(0, "it must not be negative")
			}
			return nil
		},
		"merge": func(c *Call, args []cty.Value) error {
			if i := slices.IndexFunc(args, func(arg cty.Value) bool { return !arg.IsNull() && !IsMap(arg.Type()) }); i >= 0 {
				c.refuse(i, "a map")
			}
			return c.err
		},
		"zipmap": func(_ *Call, args []cty.Value) error {
			if keys, _ := Unmark(args[0]); slices.ContainsFunc(keys.AsValueSlice(), cty.Value.IsNull) {
				return function.NewArgErrorf(0, "a key must not be null")
			}
			return nil
		},
		"setintersection": typedSets, "setsubtract": typedSets, "setunion": typedSets,
	}
}

func givesANumber(f func(a, b float64) float64) precondition {
	return func(c *Call, _ []cty.Value) error {
		a, _ := c.number(0).Float64()
		if b, _ := c.number(1).Float64(); math.IsNaN(f(a, b)) {
			return errors.New("the result is not a number")
		}
		return nil
	}
}

func typedSets(_ *Call, args []cty.Value) error {
	for i, arg := range args {
		if set, _ := Unmark(arg); set.Type().ElementType() == cty.DynamicPseudoType && set.LengthInt() > 0 {
			return function.NewArgErrorf(i, "it must hold more than null")
		}
	}
	return nil
}
