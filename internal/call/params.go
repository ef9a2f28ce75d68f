package call

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/spelling"
	"github.com/mrt/mrt/internal/wire"
)

// Params implements sdk.Task.
func (t *Task) Params(v any) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	document, err := respell(t.config.Start.Params, reflect.TypeOf(v))
	var decoded toml.MetaData
	if err == nil {
		decoded, err = toml.Decode(document, v)
	}
	if err != nil {
		return wire.Lasting(fmt.Errorf("[params] does not fit %T: %w", v, err))
	}
	unread := slices.DeleteFunc(decoded.Undecoded(), func(key toml.Key) bool { return isTakenWhole(reflect.TypeOf(v), key[:len(key)-1]) })
	for _, key := range unread {
		if meant := unsetFieldLike(key, reflect.TypeOf(v), decoded); meant != "" {
			t.MisspeltParams[key.String()] = meant
		}
	}
	t.noteParam("")
	for _, key := range decoded.Keys() {
		for i := range key {
			above := key[:i+1]
			if !slices.ContainsFunc(unread, func(other toml.Key) bool {
				return slices.Equal(other[:min(len(other), len(above))], above[:min(len(other), len(above))])
			}) {
				t.noteParam(above.String())
				break
			}
		}
	}
	return nil
}

// unsetFieldLike returns the name of a field that a key may be a misspelling of, if the document gives that field no value.
func unsetFieldLike(key toml.Key, target reflect.Type, document toml.MetaData) string {
	parent, at := withoutPointers(target), 0
	for ; at < len(key) && memberType(parent, key[at]) != nil; at++ {
		parent = withoutPointers(memberType(parent, key[at]))
	}
	if at == len(key) || parent == nil || parent.Kind() != reflect.Struct {
		return ""
	}
	for _, f := range reflect.VisibleFields(parent) {
		if name := paramName(f); f.IsExported() && names.MayBeMisspelt(name, key[at]) && !sets(document, append(key[:at:at], name)) {
			return name
		}
	}
	return ""
}

func withoutPointers(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// sets reports whether a document has a key, or one below it. The decoder takes a key in any letter case.
func sets(document toml.MetaData, key toml.Key) bool {
	return slices.ContainsFunc(document.Keys(), func(given toml.Key) bool {
		return slices.EqualFunc(given[:min(len(given), len(key))], key, strings.EqualFold)
	})
}

func paramName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("toml"), ",")
	return cmp.Or(name, f.Name)
}

func (t *Task) noteParam(key string) {
	if !slices.Contains(t.paramsRead, key) {
		t.paramsRead = append(t.paramsRead, key)
	}
}

// ParamsRead returns the keys that Params has decoded. Each stands for all keys below it too. The empty key says that Params was
// called at all.
func (t *Task) ParamsRead() []string { return t.paramsRead }

// isTakenWhole reports whether a table, or one above it, is decoded into a type that accepts any content. The decoder does not count
// such keys as read.
func isTakenWhole(target reflect.Type, table toml.Key) bool {
	for target != nil {
		switch kind := target.Kind(); {
		case kind == reflect.Interface, target == reflect.TypeFor[toml.Primitive]():
			return true
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
			target = target.Elem()
		case len(table) == 0:
			return false
		default:
			target, table = memberType(target, table[0]), table[1:]
		}
	}
	return false
}

// respell rewrites a TOML document so that each value decodes into its field of target as the same value in the input data would.
func respell(document string, target reflect.Type) (string, error) {
	var table map[string]any
	if _, err := toml.Decode(document, &table); err != nil {
		return "", err
	}
	if _, err := respellValue(table, target); err != nil {
		return "", err
	}
	text, err := toml.Marshal(table)
	return string(text), err
}

// respellValue changes tables and arrays in place. The target is nil if the value's type is not known.
func respellValue(value any, target reflect.Type) (_ any, err error) {
	target = withoutPointers(target)
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if v[key], err = respellValue(v[key], memberType(target, key)); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	case []map[string]any:
		for i := 0; i < len(v) && err == nil; i++ {
			_, err = respellValue(v[i], memberType(target, ""))
		}
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = respellValue(v[i], memberType(target, ""))
		}
	default:
		return respellScalar(value, target)
	}
	return value, err
}

// memberType returns the type that the decoder puts a table's key or an array's element in, or nil.
func memberType(parent reflect.Type, key string) (member reflect.Type) {
	switch {
	case parent == nil:
	case parent.Kind() == reflect.Map, parent.Kind() == reflect.Slice, parent.Kind() == reflect.Array:
		return parent.Elem()
	case parent.Kind() == reflect.Struct:
		for _, f := range reflect.VisibleFields(parent) {
			if name := paramName(f); f.IsExported() && (name == key || member == nil && strings.EqualFold(name, key)) {
				member = f.Type
			}
		}
	}
	return member
}

// localLayouts has the layouts of TOML's dates and times without a zone, by the names of the stand-in zones that the decoder gives them.
var localLayouts = map[string]string{"date-local": time.DateOnly, "datetime-local": "2006-01-02T15:04:05.999999999", "time-local": "15:04:05.999999999"}

func respellScalar(value any, target reflect.Type) (any, error) {
	isString := target != nil && target.Kind() == reflect.String
	switch v := value.(type) {
	case time.Time:
		layout := localLayouts[v.Location().String()]
		if isString {
			return v.Format(cmp.Or(layout, time.RFC3339Nano)), nil
		} else if layout != "" {
			return time.Date(v.Year(), v.Month(), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), time.UTC), nil
		}
	case string:
		return respellText(v, target)
	case int64:
		if isString {
			return strconv.FormatInt(v, 10), nil
		}
	case float64:
		return respellFloat(v, target)
	}
	return value, nil
}

func respellText(text string, target reflect.Type) (any, error) {
	switch {
	case target == reflect.TypeFor[time.Time]():
		moment, err := spelling.Time(text)
		if err != nil {
			return nil, fmt.Errorf("%q is not a time such as 2006-01-02 or 2006-01-02T15:04:05+01:00", text)
		}
		return moment.Time, nil
	case target == nil, target == durationType, readsText(target):
	case isInteger(target), reflect.Zero(target).CanFloat():
		var number struct{ Value int64 }
		if _, err := toml.Decode("value = "+text, &number); err == nil && !strings.ContainsAny(text, "#\n") {
			return number.Value, nil
		}
	}
	return text, nil
}

// respellFloat passes all of a number's digits to a type that unmarshals text. The decoder would pass only six after the point.
func respellFloat(f float64, target reflect.Type) (any, error) {
	const surelyHeld = 15 // a float64 always keeps this many digits
	text := strconv.FormatFloat(f, 'f', -1, 64)
	switch digits := strings.Trim(strings.ReplaceAll(text, ".", ""), "-0"); {
	case target == nil:
	case target.Kind() == reflect.String, isDecimal(target) && len(digits) > surelyHeld:
		return nil, fmt.Errorf("%s is a float, which may not have kept the digits that were typed: put it in quotes", text)
	case readsText(target):
		return text, nil
	case isInteger(target) && target != durationType && f == math.Trunc(f) && math.Abs(f) <= 1<<53:
		return int64(f), nil
	}
	return f, nil
}

// Package tags has tests like the following, but importing it would link the module of decimals into every mapper and reducer.

var durationType = reflect.TypeFor[time.Duration]()

func isDecimal(t reflect.Type) bool {
	return t.PkgPath() == "github.com/shopspring/decimal" && t.Name() == "Decimal"
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 }

func readsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
