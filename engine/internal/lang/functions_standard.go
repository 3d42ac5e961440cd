package lang

import (
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty-funcs/cidr"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// standardFunctions are those that cty's libraries already get right.
func standardFunctions() map[string]Function {
	functions, preconditions, forecasts := map[string]Function{}, preconditions(), forecasts()
	for name, f := range map[string]function.Function{
		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc,
		"signum": stdlib.SignumFunc,

		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
		"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc,
		"regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc,
		"substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc, "trim": stdlib.TrimFunc,
		"trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc,
		"upper": stdlib.UpperFunc, "formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc,

		"coalescelist": stdlib.CoalesceListFunc, "flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc,
		"merge": stdlib.MergeFunc, "reverse": stdlib.ReverseListFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
		"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
		"setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc,

		"csvdecode": stdlib.CSVDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc, "yamldecode": yaml.YAMLDecodeFunc,
		"cidrhost": cidr.HostFunc, "cidrnetmask": cidr.NetmaskFunc, "cidrsubnet": cidr.SubnetFunc, "cidrsubnets": cidr.SubnetsFunc,
	} {
		functions[name] = adapt(f, preconditions[name], forecasts[name])
	}
	for name, t := range map[string]cty.Type{
		"tobool": cty.Bool, "tonumber": cty.Number, "tostring": cty.String,
		"tolist": cty.List(cty.DynamicPseudoType), "toset": cty.Set(cty.DynamicPseudoType), "tomap": cty.Map(cty.DynamicPseudoType),
	} {
		functions[name] = Function{Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
			c.walk(c.Args[0])
			return c.coerce(c.Args[0], t)
		}}
	}
	functions["yamlencode"] = Function{Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) {
		// Each line is indented by its depth.
		if s := c.Eval.weigh(c.Args[0]); !c.walk(c.Args[0], c.Args[0]) || !c.afford(s.values*s.depth/2) {
			return cty.NilVal, nil
		}
		text, err := yaml.YAMLEncodeFunc.Call(c.Args)
		if plain, _ := Unmark(text); err == nil && strings.Contains(plain.AsString(), `\U0010FE`) {
			err = errors.New("it would alter text that is not UTF-8 in Unicode's normal form C; use jsonencode, whose result is also YAML")
		}
		return text, err
	}}
	return functions
}

// Adapt makes a cty function callable.
func Adapt(f function.Function) Function { return adapt(f, nil, nil) }

func adapt(f function.Function, check precondition, forecast forecast) Function {
	params, rest := f.Params(), f.VarParam()
	adapted := Function{Min: len(params), Max: len(params)}
	if rest != nil {
		adapted.Max = -1
	}
	adapted.Call = func(c *Call) (cty.Value, error) {
		if !c.walk(c.Args...) {
			return cty.NilVal, nil
		}
		args := slices.Clone(c.Args)
		for i, arg := range args {
			param := rest
			if i < len(params) {
				param = &params[i]
			}
			if arg.IsNull() && !param.AllowNull {
				return cty.NilVal, function.NewArgError(i, errNull)
			}
			var err error
			if args[i], err = c.coerce(arg, param.Type); err != nil {
				return cty.NilVal, function.NewArgError(i, err)
			}
		}
		if check != nil {
			if err := check(c, args); err != nil {
				return cty.NilVal, err
			}
		}
		if forecast != nil {
			if expected, err := forecast(c, args); err != nil || !c.expect(expected) || !c.afford(expected.bytes/bytesReadPerStep) {
				return cty.NilVal, err
			}
		}
		result, err := f.Call(args)
		if err == nil && !result.IsKnown() {
			err = errNull // cty's answer to a null of no type.
		}
		return result, err
	}
	return adapted
}
