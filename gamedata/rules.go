package gamedata

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// readRules reads the tags min, max and oneof.
func (f *field) readRules(tag reflect.StructTag) error {
	var err error
	f.least, err = f.readBound(tag, "min")
	if err != nil {
		return err
	}
	f.most, err = f.readBound(tag, "max")
	if err != nil {
		return err
	}
	if f.least != nil && f.most != nil && compare(f.least.value, f.most.value) > 0 {
		return errors.New("min is greater than max")
	}
	list, tagged := tag.Lookup("oneof")
	if !tagged {
		return nil
	}
	for text := range strings.SplitSeq(list, ",") {
		choice, err := f.readTagValue("oneof", text)
		if err != nil {
			return err
		}
		if f.choiceSpelled(choice.text) != nil {
			return fmt.Errorf("the oneof tag has %q twice", choice.text)
		}
		f.choices = append(f.choices, *choice)
	}
	return nil
}

func (f *field) readBound(tag reflect.StructTag, name string) (*tagValue, error) {
	text, tagged := tag.Lookup(name)
	if !tagged {
		return nil, nil
	}
	if zero := reflect.Zero(f.valueType); !zero.CanInt() && !zero.CanUint() && !zero.CanFloat() {
		return nil, fmt.Errorf("the %s tag is for numbers and durations, and not for the type %s", name, f.valueType)
	}
	return f.readTagValue(name, text)
}

func (f *field) readTagValue(name, text string) (*tagValue, error) {
	v := &tagValue{text: trim(text), value: reflect.New(f.valueType).Elem()}
	if v.text == "" {
		return nil, fmt.Errorf("the %s tag has an empty value", name)
	}
	if err := f.parse(v.value, cell{text: v.text}, tagNotation); err != nil {
		return nil, fmt.Errorf("the %s tag is wrong: %w", name, err)
	}
	return v, nil
}

// choiceSpelled returns the choice of the oneof tag that text spells in any letter case, or nil.
func (f *field) choiceSpelled(text string) *tagValue {
	if len(f.choices) == 0 {
		return nil
	}
	text = foldKey(text)
	for i := range f.choices {
		if foldKey(f.choices[i].text) == text {
			return &f.choices[i]
		}
	}
	return nil
}

// checkRules tests a value against the tags min, max and oneof. The text is what the cell said.
func (f *field) checkRules(value reflect.Value, text string) error {
	switch {
	case f.least != nil && compare(value, f.least.value) < 0:
		return fmt.Errorf("%s is less than the minimum, %s", quote(text), f.least.text)
	case f.most != nil && compare(value, f.most.value) > 0:
		return fmt.Errorf("%s is more than the maximum, %s", quote(text), f.most.text)
	case f.choices == nil:
		return nil
	}
	for _, choice := range f.choices {
		if reflect.DeepEqual(value.Interface(), choice.value.Interface()) {
			return nil
		}
	}
	var allowed []string
	for _, choice := range f.choices {
		allowed = append(allowed, choice.text)
	}
	return fmt.Errorf("%s is not one of: %s", quote(text), strings.Join(allowed, ", "))
}

// compare orders two numbers of the same type.
func compare(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return cmp.Compare(a.Float(), b.Float())
}
