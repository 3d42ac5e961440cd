package lang

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// collectionFunctions neither convert elements nor walk more of a collection
// than they need, as cty's own do.
func collectionFunctions() map[string]Function {
	return map[string]Function{
		"alltrue":    {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) { return findTruth(c, false) }},
		"anytrue":    {Min: 1, Max: 1, Call: func(c *Call) (cty.Value, error) { return findTruth(c, true) }},
		"chunklist":  {Min: 2, Max: 2, Call: chunklist},
		"coalesce":   {Min: 1, Max: -1, Call: coalesce},
		"compact":    {Min: 1, Max: 1, Call: compact},
		"concat":     {Min: 0, Max: -1, Call: concat},
		"contains":   {Min: 2, Max: 2, Call: func(c *Call) (cty.Value, error) { return cty.BoolVal(position(c) >= 0), nil }},
		"deep_merge": {Min: 0, Max: -1, Call: deepMerge},
		"distinct":   {Min: 1, Max: 1, Call: distinct},
		"element":    {Min: 2, Max: 2, Call: element},
		"index":      {Min: 2, Max: 2, Call: index},
		"length":     {Min: 1, Max: 1, Call: length},
		"one":        {Min: 1, Max: 1, Call: one},
		"range":      {Min: 1, Max: 3, Call: numberRange},
		"setproduct": {Min: 2, Max: -1, Call: setproduct},
		"sum":        {Min: 1, Max: 1, Call: sum},
		"transpose":  {Min: 1, Max: 1, Call: transpose},
	}
}

func findTruth(c *Call, sought bool) (cty.Value, error) {
	c.inspect(c.Args[0])
	for _, item := range c.list(0) {
		if holds, err := Bool(item); err != nil || holds == sought {
			return cty.BoolVal(sought), err
		}
	}
	return cty.BoolVal(!sought), nil
}

func chunklist(c *Call) (cty.Value, error) {
	size, _ := c.number(1).Int64()
	if size < 1 {
		return cty.NilVal, errors.New("the size must be at least 1")
	}
	var chunks []cty.Value
	for chunk := range slices.Chunk(c.list(0), int(size)) {
		chunks = append(chunks, cty.TupleVal(chunk))
	}
	return cty.TupleVal(chunks), nil
}

func isBlank(value cty.Value) bool {
	value, _ = Unmark(value)
	return value.IsNull() || value.Type() == cty.String && value.AsString() == ""
}

func coalesce(c *Call) (cty.Value, error) {
	for _, arg := range c.Args {
		if !isBlank(arg) {
			return arg, nil
		}
	}
	return cty.NilVal, errors.New("every argument is null or empty")
}

func compact(c *Call) (cty.Value, error) {
	object := c.Arg(0)
	if object.IsNull() || !IsMap(object.Type()) {
		return cty.TupleVal(slices.DeleteFunc(c.list(0), isBlank)), nil
	}
	kept := map[string]cty.Value{}
	for key, value := range object.Elements() {
		if !value.IsNull() {
			kept[key.AsString()] = value
		}
	}
	return cty.ObjectVal(kept), nil
}

func concat(c *Call) (cty.Value, error) {
	var all []cty.Value
	for i := range c.Args {
		if all = append(all, c.list(i)...); len(all) > MaxElements {
			return cty.NilVal, errTooManyElements
		}
	}
	return cty.TupleVal(all), nil
}

// position finds the second argument in the first, or returns -1.
func position(c *Call) int {
	return slices.IndexFunc(c.list(0), func(item cty.Value) bool {
		same, secret := Unmark(c.Eval.equal(item, c.Args[1]))
		c.secret = c.secret || secret
		return same.True() || c.Eval.steps > MaxSteps
	})
}

func index(c *Call) (cty.Value, error) {
	if i := position(c); i >= 0 {
		return cty.NumberIntVal(int64(i)), nil
	}
	return cty.NilVal, errors.New("the value is not in the list")
}

func deepMerge(c *Call) (cty.Value, error) {
	merged := cty.EmptyObjectVal
	for i, arg := range c.Args {
		if arg.IsNull() {
			continue
		}
		if !IsMap(arg.Type()) {
			c.refuse(i, "a map")
		}
		if !c.walk(merged, arg) {
			break
		}
		merged = mergeDeeply(merged, arg)
	}
	return merged, nil
}

func mergeDeeply(lower, higher cty.Value) cty.Value {
	if lower.IsNull() || higher.IsNull() || !IsMap(lower.Type()) || !IsMap(higher.Type()) {
		return higher
	}
	lower, lowerSecret := Unmark(lower)
	higher, higherSecret := Unmark(higher)
	merged := map[string]cty.Value{}
	for key, value := range lower.Elements() {
		merged[key.AsString()] = value
	}
	for key, value := range higher.Elements() {
		if below, found := merged[key.AsString()]; found {
			value = mergeDeeply(below, value)
		}
		merged[key.AsString()] = value
	}
	return markIf(cty.ObjectVal(merged), lowerSecret || higherSecret)
}

func distinct(c *Call) (cty.Value, error) {
	c.walk(c.Args[0])
	return cty.TupleVal(addNew(nil, c.list(0))), nil
}

// addNew appends to list the items that it does not have yet.
func addNew(list, items []cty.Value) []cty.Value {
	seen := make(map[string]bool, len(list)+len(items))
	for _, item := range list {
		seen[fingerprint(item)] = true
	}
	for _, item := range items {
		if key := fingerprint(item); !seen[key] {
			seen[key], list = true, append(list, item)
		}
	}
	return list
}

// element wraps around the ends of the list.
func element(c *Call) (cty.Value, error) {
	list := c.Arg(0)
	if t := list.Type(); list.IsNull() || !t.IsTupleType() && !t.IsListType() {
		list = cty.TupleVal(c.list(0))
	}
	size := int64(list.LengthInt())
	if size == 0 {
		return cty.NilVal, errors.New("the list is empty")
	}
	i, _ := c.number(1).Int64()
	return list.Index(cty.NumberIntVal((i%size + size) % size)), nil
}

func length(c *Call) (cty.Value, error) {
	switch value := c.Arg(0); {
	case value.IsNull():
	case value.Type() == cty.String:
		c.walk(value)
		return stdlib.Strlen(cty.StringVal(Text(value)))
	case value.CanIterateElements():
		return cty.NumberIntVal(int64(value.LengthInt())), nil
	}
	c.refuse(0, "a list, a map or a string")
	return cty.NilVal, nil
}

func one(c *Call) (cty.Value, error) {
	switch list := c.list(0); len(list) {
	case 0:
		return Null(), nil
	case 1:
		return list[0], nil
	default:
		return cty.NilVal, fmt.Errorf("the list has %d elements", len(list))
	}
}

func sum(c *Call) (cty.Value, error) {
	c.walk(c.Args[0])
	c.Args = c.list(0)
	total := new(big.Float).SetPrec(512)
	for i := range c.Args {
		total.Add(total, c.number(i))
	}
	return cty.NumberVal(total), nil
}

func transpose(c *Call) (cty.Value, error) {
	c.inspect(c.Args[0])
	lists, _ := c.Args[0].UnmarkDeep()
	if lists.IsNull() || !IsMap(lists.Type()) {
		c.refuse(0, "a map of lists")
		return cty.NilVal, nil
	}
	owners := map[string][]cty.Value{}
	for key, list := range lists.Elements() {
		names, err := coerce(list, cty.List(cty.String))
		if err != nil || names.IsNull() || slices.ContainsFunc(names.AsValueSlice(), cty.Value.IsNull) {
			return cty.NilVal, fmt.Errorf("the value of %q is not a list of strings", Text(key))
		}
		for _, name := range names.Elements() {
			owners[name.AsString()] = append(owners[name.AsString()], key)
		}
	}
	transposed := make(map[string]cty.Value, len(owners))
	for name, keys := range owners {
		transposed[name] = cty.TupleVal(keys)
	}
	return cty.ObjectVal(transposed), nil
}
