/* Requests are built as text, and replies are read as jsonb. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/json.h"

#include "s3file.h"

void
json_comma(StringInfo json)
{
	if (json->len > 0 && strchr("{[:,", json->data[json->len - 1]) == NULL)
		appendStringInfoChar(json, ',');
}

void
json_key(StringInfo json, const char *key)
{
	json_comma(json);
	escape_json(json, key);
	appendStringInfoChar(json, ':');
}

/* A NULL value is left out. */
void
json_text(StringInfo json, const char *key, const char *value)
{
	if (value == NULL)
		return;
	json_key(json, key);
	escape_json(json, value);
}

void
json_literal(StringInfo json, const char *key, const char *literal)
{
	json_key(json, key);
	appendStringInfoString(json, literal);
}

void
json_boolean(StringInfo json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}

Jsonb *
json_parse(const char *text)
{
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
}

Jsonb *
json_of_fields(const char *request)
{
	return json_parse(psprintf("{%s}", request));
}

/* NULL unless the object is there, and has the member, with that type. */
JsonbValue *
json_member(Jsonb *object, const char *key, enum jbvType type)
{
	JsonbValue *value;

	if (object == NULL || !JB_ROOT_IS_OBJECT(object))
		return NULL;
	value = getKeyJsonValueFromContainer(&object->root, key, strlen(key), NULL);
	return value && value->type == type ? value : NULL;
}

Jsonb *
json_member_object(Jsonb *object, const char *key)
{
	JsonbValue *value = json_member(object, key, jbvBinary);

	return value ? JsonbValueToJsonb(value) : NULL;
}

char *
json_member_text(Jsonb *object, const char *key)
{
	JsonbValue *value = json_member(object, key, jbvString);

	return value ? pnstrdup(value->val.string.val, value->val.string.len) : NULL;
}

/* The elements of an array member that have this type, as JsonbValues. */
static List *
elements_of(Jsonb *object, const char *key, enum jbvType type)
{
	JsonbValue *array = json_member(object, key, jbvBinary);
	List	   *elements = NIL;

	for (int i = 0; array && JsonContainerIsArray(array->val.binary.data) && i < JsonContainerSize(array->val.binary.data); i++)
	{
		JsonbValue *element = getIthJsonbValueFromContainer(array->val.binary.data, i);

		if (element->type == type)
			elements = lappend(elements, element);
	}
	return elements;
}

List *
json_member_texts(Jsonb *object, const char *key)
{
	List	   *texts = elements_of(object, key, jbvString);
	ListCell   *cell;

	foreach(cell, texts)
	{
		JsonbValue *value = lfirst(cell);

		lfirst(cell) = pnstrdup(value->val.string.val, value->val.string.len);
	}
	return texts;
}

List *
json_member_objects(Jsonb *object, const char *key)
{
	List	   *objects = elements_of(object, key, jbvBinary);
	ListCell   *cell;

	foreach(cell, objects)
		lfirst(cell) = JsonbValueToJsonb(lfirst(cell));
	return objects;
}
