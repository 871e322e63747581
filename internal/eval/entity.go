package eval

import (
	"github.com/cedar-policy/cedar-go/types"

	"github.com/sluice/sluice/internal/rawjson"
)

// attribute reads an attribute of a record or an entity.
func (e *Env) attribute(of Value, name string) Value {
	switch {
	case of.isFault():
		return of.raised()
	case of.isEssential():
		of.n = 0
		return e.attribute(of, name).asEssential()
	case of.kind == KindRecord && of.isJSON():
		member, found := rawjson.Value(of.s).Member(name)
		return FromMember(member, found, &e.arena)
	case of.kind == KindRecord:
		return of.detail.attributes.Attribute(e, name)
	case of.kind == KindEntity:
		if key, _ := of.ScalarKey(); e.described(key) != nil {
			return e.attribute(*e.Read(e.described(key).description), name)
		}
		value, _ := e.stored(of.uid()).Attributes.Get(types.String(name))
		return FromCedar(value)
	}
	return errType
}

// presence answers `has`, given what reading the attribute gave.
func presence(attribute Value) Value {
	if attribute.kind == KindFailed {
		return attribute
	}
	return Bool(attribute.kind != KindAbsent)
}

func (v Value) uid() types.EntityUID {
	return types.NewEntityUID(types.EntityType(v.detail.entityType), types.String(v.s))
}

// stored returns an entity's data, which is empty for one that is not in the store.
func (e *Env) stored(uid types.EntityUID) types.Entity { return e.layout.Entities[uid] }

// described returns the described input that is this entity, or nil.
func (e *Env) described(entity Key) *Input {
	for _, input := range e.layout.described {
		if key, _ := e.Read(input).ScalarKey(); key == entity {
			return input
		}
	}
	return nil
}

func getTag(e *Env, entity, tag Value) Value {
	value, _ := e.stored(entity.uid()).Tags.Get(types.String(tag.s))
	return FromCedar(value)
}

func hasTag(e *Env, entity, tag Value) Value { return presence(getTag(e, entity, tag)) }

// isIn answers `in`, whose right side is an entity or a set of them.
func isIn(e *Env, entity, within Value) Value {
	start, _ := entity.ScalarKey()
	if within.kind == KindEntity {
		ancestor, _ := within.ScalarKey()
		return Bool(e.reaches(start, func(key Key) bool { return key == ancestor }))
	}
	ancestors, ok := e.searchable(within)
	if !ok || !allEntities(ancestors.list) {
		return errType
	}
	return Bool(e.reaches(start, ancestors.has))
}

func allEntities(keys []Key) bool {
	for _, key := range keys {
		if key.kind != KindEntity {
			return false
		}
	}
	return true
}

// reaches reports whether the entity or one of its ancestors is wanted.
func (e *Env) reaches(entity Key, wanted func(Key) bool) bool {
	if input := e.described(entity); input != nil && input.within != nil {
		parent, _ := e.Read(input.within).ScalarKey()
		return wanted(entity) || wanted(parent)
	}
	if len(e.layout.Entities) == 0 {
		return wanted(entity)
	}
	var seen keySet
	seen.add(entity)
	for i := 0; i < len(seen.list); i++ { //nolint:intrange // the list grows
		key := seen.list[i]
		if wanted(key) {
			return true
		}
		for parent := range e.stored(types.NewEntityUID(types.EntityType(key.entityType), types.String(key.s))).Parents.All() {
			seen.add(Key{kind: KindEntity, s: string(parent.ID), entityType: string(parent.Type)})
		}
	}
	return false
}
