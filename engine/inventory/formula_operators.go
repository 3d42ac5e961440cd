package inventory

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

const productPower = 7

// operatorAt returns the operator that text starts with and how tightly it
// binds, which is 0 if there is none.
func operatorAt(text string) (symbol string, power int) {
	for length := min(len(text), 2); length > 0; length-- {
		switch symbol = text[:length]; symbol {
		case "**":
			return symbol, productPower + 1
		case "*", "/", "%":
			return symbol, productPower
		case "+", "-", ".":
			return symbol, 6
		case "<<", ">>":
			return symbol, 5
		case "<", ">", "<=", ">=":
			return symbol, 4
		case "==", "!=":
			return symbol, 3
		case "&":
			return symbol, 2
		case "|", "^":
			return symbol, 1
		}
	}
	return "", 0
}

func operation(symbol string, left, right formula) formula {
	return func(captures []string) (string, error) {
		a, err := left(captures)
		if err != nil {
			return "", err
		}
		b, err := right(captures)
		if err != nil || symbol == "." {
			return a + b, err
		}
		result, err := calculate(symbol, toInteger(a), toInteger(b))
		return strconv.FormatInt(result, 10), err
	}
}

func calculate(symbol string, a, b int64) (int64, error) {
	if b == 0 && (symbol == "/" || symbol == "%") {
		return 0, errors.New("it divides by zero")
	}
	switch symbol {
	case "+":
		return a + b, nil
	case "-":
		return a - b, nil
	case "*":
		return a * b, nil
	case "/":
		return a / b, nil
	case "%":
		return a % b, nil
	case "**":
		return int64(math.Pow(float64(a), float64(b))), nil
	case "<<":
		return a << uint64(b), nil
	case ">>":
		return a >> uint64(b), nil
	case "&":
		return a & b, nil
	case "|":
		return a | b, nil
	case "^":
		return a ^ b, nil
	}
	if a < b && (symbol[0] == '<' || symbol == "!=") || a > b && (symbol[0] == '>' || symbol == "!=") ||
		a == b && symbol != "!=" && strings.HasSuffix(symbol, "=") {
		return 1, nil
	}
	return 0, nil
}

// toInteger reads the decimal number that text starts with, or else 0, as Perl does.
func toInteger(text string) int64 {
	sign := len(text) - len(strings.TrimPrefix(text, "-"))
	number, _ := strconv.ParseInt(text[:numberEnd(text, sign)], 10, 64)
	return number
}
