package lang

import (
	"errors"
	"math/big"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// maxExponent keeps a number short enough to print: about 1,200 digits.
const maxExponent = 4096

var errHugeNumber = errors.New("the number is infinite, or has over a thousand digits")

func checkNumber(number *big.Float) error {
	if exponent := number.MantExp(nil); number.IsInf() || exponent > maxExponent || exponent < -maxExponent {
		return errHugeNumber
	}
	return nil
}

// checkDigits refuses the text of a number that would take long even to read.
func checkDigits(text string) error {
	if len(text) > maxExponent {
		return errHugeNumber
	}
	return nil
}

// checkSpelling is checkDigits for a decimal number that a library will read,
// and perhaps print, before [checkNumber] sees it.
func checkSpelling(text string) error {
	const mostExponentDigits = 4
	if marker := strings.LastIndexAny(text, "eE"); marker >= 0 && len(strings.TrimLeft(text[marker+1:], "+-0")) > mostExponentDigits {
		return errHugeNumber
	}
	return checkDigits(text)
}

// toNumber is convert.Convert within the limit on numbers.
func toNumber(value cty.Value) (cty.Value, error) {
	text, _ := Unmark(value)
	if text.Type() != cty.String || !text.IsKnown() || text.IsNull() {
		return convert.Convert(value, cty.Number)
	} else if err := checkDigits(text.AsString()); err != nil {
		return cty.NilVal, err
	}
	value, err := convert.Convert(value, cty.Number)
	if number, _ := Unmark(value); err == nil {
		err = checkNumber(number.AsBigFloat())
	}
	return value, err
}
