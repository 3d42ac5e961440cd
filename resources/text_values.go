package resources

import (
	"encoding/json"
	"fmt"

	"github.com/converge/converge/engine/resource"
)

// decodeText decodes a property that is a string in some syntax.
func decodeText[T any](value any, target *T, parse func(string) (T, error)) error {
	var text string
	err := resource.Decode(value, &text)
	if err == nil {
		*target, err = parse(text)
	}
	return err
}

// scalars is one or more strings, numbers or booleans, as text.
type scalars []string

func (*scalars) TypeName() string { return "string, number or list" }

func (s *scalars) Decode(value any) error {
	var items []any
	if err := resource.Decode(value, &items); err != nil {
		return err
	}
	*s = scalars{}
	for _, item := range items {
		switch item.(type) {
		case nil:
		case string, bool, json.Number:
			*s = append(*s, fmt.Sprint(item))
		default:
			return resource.Mismatch("a string, a number or a list of them", item)
		}
	}
	return nil
}
