package lang

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/zclconf/go-cty/cty"
)

// DecodeJSON reads one JSON value. On an error, offset says where it is.
func DecodeJSON(data []byte) (value cty.Value, offset int, err error) {
	if offset, err := measureJSON(data); err != nil {
		return cty.NilVal, offset, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded any
	if err = decoder.Decode(&decoded); err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			return cty.NilVal, int(decoder.InputOffset()), errors.New("there is more after the JSON value")
		}
		value, err = FromPlain(decoded)
		return value, 0, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return cty.NilVal, max(int(syntax.Offset)-1, 0), err
	}
	return cty.NilVal, len(bytes.TrimSpace(data)), errors.New("the JSON ends too early")
}

// ParseJSON reads the text of a .json file, as [DecodeText] returned it.
func ParseJSON(name string, src []byte) (cty.Value, Errors) {
	value, offset, err := DecodeJSON(src)
	if err != nil && offset < len(src) && (src[offset] == '/' || src[offset] == '#') {
		err = errors.New("JSON has no comments")
	}
	if err != nil {
		return value, Located(err, RangeAt(name, src, offset), "Invalid JSON")
	}
	return value, nil
}

// measureJSON checks the limits on a value before memory is spent on it.
func measureJSON(data []byte) (offset int, _ error) {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			depth, values = depth+1, values+1
		case c == ']' || c == '}':
			depth--
		case c == ',':
			values++
		}
		if err := checkData(values, depth); err != nil {
			return i, err
		}
	}
	return 0, nil
}

func checkData(values, depth int) error {
	if depth > MaxNesting {
		return fmt.Errorf("lists and maps may nest %d deep", MaxNesting)
	} else if values > MaxValues {
		return fmt.Errorf("a document may hold %d values", MaxValues)
	}
	return nil
}
