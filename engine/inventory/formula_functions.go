package inventory

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// application returns the call of one of the functions that xCAT allows.
func application(name string, arguments []formula) (formula, error) {
	var function func(args []string) (string, error)
	fits := true
	switch n := len(arguments); name {
	case "sprintf":
		function = sprintf
	case "a2idx":
		function, fits = letterIndex(1), n == 1
	case "a2zidx":
		function, fits = letterIndex(0), n == 1
	case "dim2idx":
		function, fits = rowMajorIndex, n%2 == 1
	case "skip":
		function, fits = skip, n == 2
	case "ipadd":
		function, fits = addToAddress, n == 7
	default:
		return nil, fmt.Errorf("there is no function %s; there are sprintf, a2idx, a2zidx, dim2idx, skip and ipadd", quote(name))
	}
	if !fits {
		return nil, fmt.Errorf("%s cannot take %d arguments", name, len(arguments))
	}
	return func(captures []string) (_ string, err error) {
		args := make([]string, len(arguments))
		for i, argument := range arguments {
			if args[i], err = argument(captures); err != nil {
				return "", err
			}
		}
		return function(args)
	}, nil
}

func sprintf(args []string) (string, error) {
	var text []byte
	for format, args := args[0], args[1:]; ; {
		literal, rest, more := strings.Cut(format, "%")
		if text = append(text, literal...); !more {
			return string(text), nil
		}
		verbAt := len(rest) - len(strings.TrimLeft(rest, "-+ #."+digits))
		const longestFlags = 4
		if verbAt == len(rest) || verbAt > longestFlags || !strings.Contains("%cdiuoxXbs", rest[verbAt:verbAt+1]) {
			return "", fmt.Errorf("sprintf cannot read the format at %s", quote("%"+rest))
		}
		flags, verb := "%"+rest[:verbAt], rest[verbAt:verbAt+1]
		if format = rest[verbAt+1:]; verb == "%" {
			text = append(text, '%')
			continue
		}
		switch {
		case len(args) == 0:
			return "", errors.New("sprintf has too few arguments")
		case verb == "s":
			text = fmt.Appendf(text, flags+verb, args[0])
		case verb == "i" || verb == "u":
			text = fmt.Appendf(text, flags+"d", toInteger(args[0]))
		default:
			text = fmt.Appendf(text, flags+verb, toInteger(args[0]))
		}
		args = args[1:]
	}
}

func letterIndex(ofA int) func([]string) (string, error) {
	return func(args []string) (string, error) {
		letter := strings.ToLower(args[0])
		if len(letter) != 1 || letter < "a" || letter > "z" {
			return "", fmt.Errorf("%s is not a letter", quote(args[0]))
		}
		return strconv.Itoa(int(letter[0]-'a') + ofA), nil
	}
}

// rowMajorIndex takes index, size, index, ..., index. Indexes start at 1.
func rowMajorIndex(args []string) (string, error) {
	index := toInteger(args[0])
	for i := 1; i < len(args); i += 2 {
		index = (index-1)*toInteger(args[i]) + toInteger(args[i+1])
	}
	return strconv.FormatInt(index, 10), nil
}

// skip closes the gaps in a numbering. Each is start:count, or start for one.
func skip(args []string) (string, error) {
	number, skipped := toInteger(args[0]), int64(0)
	for gap := range strings.SplitSeq(args[1], ",") {
		start, count, counted := strings.Cut(strings.TrimSpace(gap), ":")
		if !counted {
			count = "1"
		}
		if !isNumber(start) || !isNumber(count) {
			return "", fmt.Errorf("skip takes gaps such as \"3:2,8:1\", not %s", quote(args[1]))
		}
		if number >= toInteger(start) {
			skipped += toInteger(count)
		}
	}
	return strconv.FormatInt(number-skipped, 10), nil
}

// addToAddress takes four octets, what to add, and how many addresses to avoid
// at the start and at the end of each /24.
func addToAddress(args []string) (string, error) {
	var n [7]int64
	for i := range n {
		n[i] = toInteger(args[i])
	}
	usable, offset := 256-n[5]-n[6], n[3]+n[4]-n[5]
	if usable <= 0 || usable > 256 {
		return "", errors.New("ipadd is left no address to use")
	}
	address := (n[0]<<16+n[1]<<8+n[2]+offset/usable)<<8 + offset%usable + n[5]
	if address>>32 != 0 {
		return "", errors.New("ipadd goes past the last address")
	}
	return fmt.Sprintf("%d.%d.%d.%d", address>>24, address>>16&255, address>>8&255, address&255), nil
}
