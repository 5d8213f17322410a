package table

import (
	"fmt"
	"reflect"
	"slices"
)

// Optional returns the schema with null allowed everywhere but in the keys of maps.
func (s Schema) Optional() Schema {
	optional := slices.Clone(s)
	for i := range optional {
		field := &optional[i]
		field.Required, field.Type.Fields = false, Schema(field.Type.Fields).Optional()
		if field.Type.Kind == Map {
			field.Type.Fields[0].Required = true
		}
	}
	return optional
}

// AlignedWith returns the schema with the field IDs that other gives to the same names.
// It fails unless the two have the same fields of the same types, in any order.
func (s Schema) AlignedWith(other Schema) (Schema, error) { return s.aligned(other, Struct, "") }

func (s Schema) aligned(other Schema, kind Kind, prefix string) (Schema, error) {
	aligned, names := slices.Clone(s), other.Names()
	taken := make([]bool, len(other))
	for i := range aligned {
		field, position := &aligned[i], i // writers name the parts of lists and maps as they like
		if kind == Struct {
			position = slices.Index(names, field.Name)
		}
		path := prefix + field.Name
		switch {
		case position < 0:
			return nil, fmt.Errorf("it has the extra column %q", path)
		case taken[position]:
			return nil, fmt.Errorf("it has the column %q twice", path)
		}
		taken[position] = true
		twin := other[position]
		if field.Type.Kind != twin.Type.Kind || field.Type.Scalar() && !reflect.DeepEqual(field.Type, twin.Type) {
			return nil, fmt.Errorf("its column %q is a %s, not a %s", path, field.Type, twin.Type)
		}
		var err error
		if field.Type.Fields, err = Schema(field.Type.Fields).aligned(twin.Type.Fields, field.Type.Kind, path+"."); err != nil {
			return nil, err
		}
		field.ID = twin.ID
	}
	if missing := slices.Index(taken, false); missing >= 0 {
		return nil, fmt.Errorf("it lacks the column %q", prefix+names[missing])
	}
	return aligned, nil
}
