package inventory

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A formula is the integer Perl in the parentheses of a regex attribute. As in
// Perl, a value is text until an operator takes it for a number.
type formula func(captures []string) (string, error)

func constant(text string) formula { return func([]string) (string, error) { return text, nil } }

// maxOperands bounds the depth of both the parser and a formula.
const maxOperands = 500

type formulaParser struct {
	text     string
	pos      int
	operands int
}

// parseReplacement splits text into its literal parts and its formulas.
func parseReplacement(text string) (parts []formula, _ error) {
	p := &formulaParser{text: text}
	for {
		literal, _, more := strings.Cut(text[p.pos:], "(")
		parts, p.pos = append(parts, constant(literal)), p.pos+len(literal)
		if !more {
			return parts, nil
		}
		part, err := p.operand()
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
}

func (p *formulaParser) expression() (formula, error) {
	condition, err := p.binary(0)
	if err != nil || !p.accept("?") {
		return condition, err
	}
	yes, err := p.expressionBefore(":")
	if err != nil {
		return nil, err
	}
	no, err := p.expression()
	return func(captures []string) (string, error) {
		if value, err := condition(captures); err != nil {
			return "", err
		} else if value == "" || value == "0" {
			return no(captures)
		}
		return yes(captures)
	}, err
}

func (p *formulaParser) expressionBefore(closer string) (formula, error) {
	inner, err := p.expression()
	if err == nil && !p.accept(closer) {
		err = p.expected(strconv.Quote(closer))
	}
	return inner, err
}

// binary parses the operators that bind tighter than floor.
func (p *formulaParser) binary(floor int) (formula, error) {
	left, err := p.operand()
	for err == nil {
		p.accept("")
		symbol, power := operatorAt(p.text[p.pos:])
		if power <= floor {
			break
		}
		if p.pos += len(symbol); symbol == "**" {
			power-- // It groups to the right.
		}
		var right formula
		right, err = p.binary(power)
		left = operation(symbol, left, right)
	}
	return left, err
}

func (p *formulaParser) operand() (formula, error) {
	if p.operands++; p.operands > maxOperands {
		return nil, errors.New("the arithmetic is too long")
	}
	switch {
	case p.accept("("):
		return p.expressionBefore(")")
	case p.accept("-"):
		negated, err := p.binary(productPower)
		return operation("-", constant("0"), negated), err
	case p.accept("$"):
		return p.capture()
	case p.accept(`"`), p.accept("'"):
		text, _, closed := strings.Cut(p.text[p.pos:], p.text[p.pos-1:p.pos])
		if !closed {
			return nil, errors.New("a quote is not closed")
		}
		p.pos += len(text) + 1
		return constant(text), nil
	}
	start := p.pos
	word := p.run("_" + digits + "abcdefghijklmnopqrstuvwxyz")
	if isNumber(word) {
		return constant(word), nil
	} else if number, err := strconv.ParseInt(word, 0, 64); err == nil {
		return constant(strconv.FormatInt(number, 10)), nil
	} else if word != "" && p.accept("(") {
		return p.call(word)
	}
	p.pos = start
	return nil, p.expected("a number, a capture such as $1, or a function")
}

func (p *formulaParser) capture() (formula, error) {
	braced := p.accept("{")
	index, err := strconv.Atoi(p.run(digits))
	if err != nil || index == 0 || braced && !p.accept("}") {
		return nil, p.expected("a capture such as $1")
	}
	return func(captures []string) (string, error) {
		if index >= len(captures) {
			return "", fmt.Errorf("there is no capture $%d", index)
		}
		return captures[index], nil
	}, nil
}

func (p *formulaParser) call(name string) (formula, error) {
	var arguments []formula
	for more := true; more; more = p.accept(",") {
		argument, err := p.expression()
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument)
	}
	if !p.accept(")") {
		return nil, p.expected(`")"`)
	}
	return application(name, arguments)
}

// accept skips blanks, and then token if it is next.
func (p *formulaParser) accept(token string) bool {
	p.run(blanks)
	found := strings.HasPrefix(p.text[p.pos:], token)
	if found {
		p.pos += len(token)
	}
	return found
}

// run consumes and returns what is made of these characters.
func (p *formulaParser) run(characters string) string {
	start := p.pos
	p.pos = len(p.text) - len(strings.TrimLeft(p.text[start:], characters))
	return p.text[start:p.pos]
}

func (p *formulaParser) expected(what string) error {
	if p.pos == len(p.text) {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s at %s", what, quote(p.text[p.pos:]))
}
