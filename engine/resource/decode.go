package resource

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// Decoder is a property type that reads its own value.
type Decoder interface {
	// Decode takes a value in the form that the function [Decode] describes.
	Decode(value any) error
	// TypeName describes what it takes, such as "string or list(string)".
	TypeName() string
}

// Decode stores value in target by the rules of properties. value is what JSON
// decodes to, with [json.Number] for numbers.
func Decode[T any](value any, target *T) error { return decode(value, reflect.ValueOf(target).Elem()) }

func decode(value any, target reflect.Value) error {
	if value == nil && target.Kind() != reflect.Interface {
		return errors.New("it must not be null")
	}
	switch target := target.Addr().Interface().(type) {
	case *string:
		return decodeString(value, target)
	case Decoder:
		return target.Decode(value)
	case *time.Duration:
		return decodeDuration(value, target)
	case *Variables:
		target.Opaque = value
		return nil
	case *any:
		*target = value
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return decode(value, target.Elem())
	case reflect.Slice:
		return decodeList(asList(value), target)
	case reflect.Map:
		return decodeMap(value, target)
	case reflect.Struct:
		return decodeObject(value, target)
	default:
		return decodeScalar(value, target)
	}
}

func decodeString(value any, target *string) error {
	switch value := value.(type) {
	case string:
		*target = value
	case bool:
		*target = strconv.FormatBool(value)
	case json.Number:
		return fmt.Errorf("it must be a string, and %s is a number, which loses leading and trailing zeros; put it in quotes, or use tostring()", value)
	default:
		return Mismatch("a string", value)
	}
	return nil
}

func decodeScalar(value any, target reflect.Value) error {
	text := fmt.Sprint(value)
	switch target.Kind() {
	case reflect.Bool:
		if text != "true" && text != "false" {
			return Mismatch("true or false", value)
		}
		target.SetBool(text == "true")
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return Mismatch("a whole number", value)
		}
		target.SetInt(number)
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return Mismatch("a number", value)
		}
		target.SetFloat(number)
	default:
		err := decodeString(value, &text)
		target.SetString(text)
		return err
	}
	return nil
}

func decodeDuration(value any, target *time.Duration) error {
	text := fmt.Sprint(value)
	duration, err := time.ParseDuration(text)
	if seconds, plain := strconv.ParseFloat(text, 64); plain == nil && seconds < math.MaxInt64/float64(time.Second) {
		duration, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || duration < 0 {
		return Mismatch(`a number of seconds or a duration such as "2m" or "1h30m"`, value)
	}
	*target = duration
	return nil
}

// asList accepts a scalar as a list of one.
func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func decodeList(items []any, target reflect.Value) error {
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := decode(item, target.Index(i)); err != nil && len(items) > 1 {
			return fmt.Errorf("element %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(value any, target reflect.Value) error {
	items, ok := value.(map[string]any)
	if !ok {
		return Mismatch("a map", value)
	}
	target.Set(reflect.MakeMapWithSize(target.Type(), len(items)))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		item, element := items[key], reflect.New(target.Type().Elem()).Elem()
		if item == nil {
			continue
		}
		if element.Kind() == reflect.String {
			item = wholeAsText(item) // environment = { PORT = 8080 }
		}
		if err := decode(item, element); err != nil {
			return fmt.Errorf("key %q: %w", key, err)
		}
		target.SetMapIndex(reflect.ValueOf(key), element)
	}
	return nil
}

// wholeAsText returns a whole number as a string, and anything else as it is.
func wholeAsText(value any) any {
	if number, ok := value.(json.Number); ok {
		if _, err := number.Int64(); err == nil {
			return number.String()
		}
	}
	return value
}

func decodeObject(value any, target reflect.Value) error {
	items, ok := value.(map[string]any)
	if !ok {
		return Mismatch("an object", value)
	}
	properties, err := readSchema(target)
	if err != nil {
		return err
	}
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.Name
	}
	for _, key := range slices.Sorted(maps.Keys(items)) {
		if !slices.Contains(names, key) {
			return fmt.Errorf("the key %w", &ChoiceError{key, names})
		}
	}
	for _, p := range properties {
		if item := items[p.Name]; item != nil {
			if err := p.set(target, item); err != nil {
				return fmt.Errorf("key %q: %w", p.Name, err)
			}
		} else if p.Required {
			return fmt.Errorf("the key %q is required", p.Name)
		}
	}
	return nil
}

// Mismatch returns the error for a value that is not what a property wants.
func Mismatch(want string, got any) error {
	switch got.(type) {
	case []any:
		got = "a list"
	case map[string]any:
		got = "a map"
	case string:
		got = fmt.Sprintf("%.60q", got)
	}
	return fmt.Errorf("it must be %s, not %v", want, got)
}
