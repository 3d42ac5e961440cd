package lang

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

type mark string

const (
	secretMark mark = "sensitive"
	// appendMark is on the result of append() until its attribute is merged.
	appendMark mark = "append"
)

// Sensitive marks value as a secret.
func Sensitive(value cty.Value) cty.Value { return value.Mark(secretMark) }

// HasSecret reports whether any part of value is a secret.
func HasSecret(value cty.Value) bool { return value.HasMarkDeep(secretMark) }

// Unmark returns value without its outermost marks, and whether it is a secret.
func Unmark(value cty.Value) (cty.Value, bool) {
	if !value.IsMarked() {
		return value, false
	}
	secret := value.HasMark(secretMark)
	value, _ = value.Unmark()
	return value, secret
}

func markIf(value cty.Value, secret bool) cty.Value {
	if secret {
		return Sensitive(value)
	}
	return value
}

// IsList reports whether a value of this type is a sequence of any kind.
func IsList(t cty.Type) bool { return t.IsTupleType() || t.IsListType() || t.IsSetType() }

// IsMap reports whether a value of this type has string keys.
func IsMap(t cty.Type) bool { return t.IsObjectType() || t.IsMapType() }

// Describe names the kind of a value for a message: "a list", "null".
func Describe(value cty.Value) string {
	switch t := value.Type(); {
	case value.IsNull():
		return "null"
	case IsList(t):
		return "a list"
	case IsMap(t):
		return "a map"
	default:
		return "a " + t.FriendlyName()
	}
}

// scalarText returns a known, unmarked string, number or bool as escaped text.
func scalarText(value cty.Value) (string, error) {
	switch t := value.Type(); {
	case value.IsNull() || !t.IsPrimitiveType():
		return "", fmt.Errorf("it must be a string, not %s", Describe(value))
	case t == cty.String:
		return value.AsString(), nil
	case t == cty.Bool:
		return strconv.FormatBool(value.True()), nil
	}
	number := value.AsBigFloat()
	if whole, accuracy := number.Int64(); accuracy == big.Exact {
		return strconv.FormatInt(whole, 10), nil
	}
	if err := checkNumber(number); err != nil {
		return "", err
	}
	return number.Text('f', -1), nil
}

// Plain returns a wholly known value as JSON would decode it, with
// [json.Number] for numbers. secret, if not nil, is given the text of each
// sensitive scalar, and "" for an empty sensitive collection.
func Plain(value cty.Value, secret func(string)) any { return plain(value, false, secret) }

func plain(value cty.Value, inherited bool, secret func(string)) any {
	value, marked := Unmark(value)
	marked = (marked || inherited) && secret != nil
	t := value.Type()
	if marked && (value.IsNull() || !t.IsPrimitiveType()) {
		secret("")
	}
	switch {
	case value.IsNull() || !value.IsKnown():
		return nil
	case IsList(t):
		list := make([]any, 0, value.LengthInt())
		for _, element := range value.Elements() {
			list = append(list, plain(element, marked, secret))
		}
		return list
	case IsMap(t):
		object := make(map[string]any, value.LengthInt())
		for key, element := range value.Elements() {
			object[Text(key)] = plain(element, marked, secret)
		}
		return object
	}
	text, _ := scalarText(value)
	text = Unescape(text)
	if marked {
		secret(text)
	}
	switch t {
	case cty.Bool:
		return value.True()
	case cty.Number:
		return json.Number(text)
	}
	return text
}

// FromPlain is the reverse of [Plain].
func FromPlain(value any) (cty.Value, error) {
	switch value := value.(type) {
	case string:
		return String(value), nil
	case bool:
		return cty.BoolVal(value), nil
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return cty.NumberIntVal(whole), nil
		}
		return toNumber(cty.StringVal(value.String()))
	case []any:
		list := make([]cty.Value, len(value))
		for i, element := range value {
			var err error
			if list[i], err = FromPlain(element); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.TupleVal(list), nil
	case map[string]any:
		object := make(map[string]cty.Value, len(value))
		for key, element := range value {
			var err error
			if object[escape(key)], err = FromPlain(element); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.ObjectVal(object), nil
	}
	return Null(), nil
}

// Null returns HCL's null.
func Null() cty.Value { return cty.NullVal(cty.DynamicPseudoType) }

// Strings returns a list of strings as a value.
func Strings(texts []string) cty.Value {
	list := make([]cty.Value, len(texts))
	for i, text := range texts {
		list[i] = String(text)
	}
	return cty.TupleVal(list)
}

// Keys returns the sorted keys of a known, unmarked map or object.
func Keys(value cty.Value) []string { return slices.Sorted(maps.Keys(value.AsValueMap())) }
