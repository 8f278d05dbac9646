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
