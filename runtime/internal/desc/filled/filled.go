// Package filled makes values for tests that check that a conversion keeps every field.
package filled

import (
	"fmt"
	"reflect"
	"time"
)

// New returns a T in which every exported field, at any depth, is set. Numbers and strings differ
// from their neighbours, so that two fields that change places are noticed too.
// Fields that are named as "Type.Field" in except stay zero.
func New[T any](except ...string) *T {
	f := filler{except: map[string]bool{}, inside: map[reflect.Type]int{}}
	for _, name := range except {
		f.except[name] = true
	}
	value := new(T)
	f.fill(reflect.ValueOf(value).Elem())
	return value
}

type filler struct {
	except map[string]bool
	count  int64
	inside map[reflect.Type]int // how many slices of each type are being filled
}

func (f *filler) fill(v reflect.Value) {
	f.count++
	n := 1 + f.count%127 // fits every integer type
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(n, 0).UTC()))
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanFloat():
		v.SetFloat(float64(n))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text", f.count))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice && f.inside[v.Type()] == 2: // a recursive type ends at this depth
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.inside[v.Type()]++
		f.fill(v.Index(0))
		f.inside[v.Type()]--
	case kind == reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	case kind == reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && !f.except[v.Type().Name()+"."+field.Name] {
				f.fill(v.Field(i))
			}
		}
	default:
		panic(fmt.Sprint("cannot fill a ", v.Type()))
	}
}
