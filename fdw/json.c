#include "postgres.h"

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

/* NULL unless the member is there, with that type. */
JsonbValue *
json_member(Jsonb *object, const char *key, enum jbvType type)
{
	JsonbValue *value;

	if (!JB_ROOT_IS_OBJECT(object))
		return NULL;
	value = getKeyJsonValueFromContainer(&object->root, key, strlen(key), NULL);
	return value && value->type == type ? value : NULL;
}

char *
json_member_text(Jsonb *object, const char *key)
{
	JsonbValue *value = json_member(object, key, jbvString);

	return value ? pnstrdup(value->val.string.val, value->val.string.len) : NULL;
}
