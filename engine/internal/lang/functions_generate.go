package lang

import (
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// MaxElements bounds the lists that range and setproduct make.
const MaxElements = 1_000_000

var errTooManyElements = fmt.Errorf("the result would have more than %d elements", MaxElements)

func numberRange(c *Call) (cty.Value, error) {
	next, limit, step := new(big.Float), c.number(0), big.NewFloat(1)
	if len(c.Args) > 1 {
		next, limit = limit, c.number(1)
	}
	if len(c.Args) > 2 {
		step = c.number(2)
	} else if limit.Cmp(next) < 0 {
		step.Neg(step)
	}
	if step.Sign() == 0 {
		return cty.NilVal, errors.New("the step must not be zero")
	}
	span := new(big.Float).Sub(limit, next)
	if span.Quo(span, step).Cmp(big.NewFloat(MaxElements)) > 0 {
		return cty.NilVal, errTooManyElements
	}
	count, _ := span.Int64()
	if !c.afford(int(max(count, 0)) * stepsPerValue) {
		return cty.NilVal, nil
	}
	numbers := make([]cty.Value, 0, max(count, 0)+1)
	// Adding in place would allocate too, so two numbers take turns.
	next, spare := new(big.Float).SetPrec(512).Set(next), new(big.Float).SetPrec(512)
	for ; limit.Cmp(next) == step.Sign() && len(numbers) <= MaxElements; next, spare = spare.Add(next, step), next {
		if whole, accuracy := next.Int64(); accuracy == big.Exact {
			numbers = append(numbers, cty.NumberIntVal(whole))
		} else {
			numbers = append(numbers, cty.NumberVal(new(big.Float).Copy(next)))
		}
	}
	return cty.TupleVal(numbers), nil
}

func setproduct(c *Call) (cty.Value, error) {
	rows := [][]cty.Value{nil}
	for i := range c.Args {
		choices := c.list(i)
		if len(rows)*len(choices) > MaxElements {
			return cty.NilVal, errTooManyElements
		}
		if values := len(rows) * len(choices) * (i + 2); !c.expect(size{values: values}) || !c.afford(values) {
			return cty.NilVal, nil
		}
		longer := make([][]cty.Value, 0, len(rows)*len(choices))
		for _, row := range rows {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(row), choice))
			}
		}
		rows = longer
	}
	product := make([]cty.Value, len(rows))
	for i, row := range rows {
		product[i] = cty.TupleVal(row)
	}
	return cty.TupleVal(product), nil
}
