/* The unique index by which an upsert finds rows. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "ingest.h"

static Bitmapset *
named_columns(Ingest *ingest, const char *names)
{
	Bitmapset  *columns = NULL;
	List	   *list;
	ListCell   *cell;

	if (!SplitIdentifierString(pstrdup(names), ',', &list) || list == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("key must be a list of columns, such as 'a, b'"));
	foreach(cell, list)
	{
		AttrNumber	number = get_attnum(ingest->relid, lfirst(cell));

		if (number <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("key names \"%s\", which is not a column of \"%s\"", (char *) lfirst(cell), ingest->name));
		columns = bms_add_member(columns, number);
	}
	return columns;
}

/* NULL is for the primary key. An expression counts as column 0. */
static bool
is_index_of(Relation index, Bitmapset *wanted)
{
	Bitmapset  *columns = NULL;

	if (!index->rd_index->indisunique || !index->rd_index->indisvalid || index->rd_rel->relam != BTREE_AM_OID ||
		!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL))
		return false;
	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
		columns = bms_add_member(columns, index->rd_index->indkey.values[i]);
	return wanted ? bms_equal(columns, wanted) : index->rd_index->indisprimary;
}

/* NULL if a column is generated, since a record then does not say which row it is for. */
static Key *
key_of_index(Relation table, Relation index)
{
	Key		   *key = palloc0(sizeof(Key));

	key->nulls_match = index->rd_index->indnullsnotdistinct;
	key->signature = "";
	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), index->rd_index->indkey.values[i] - 1);
		KeyColumn  *column = palloc0(sizeof(KeyColumn));

		if (attribute->attgenerated)
			return NULL;
		column->name = pstrdup(NameStr(attribute->attname));
		column->type = attribute->atttypid;
		column->collation = index->rd_indcollation[i];
		column->equals = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i], index->rd_opcintype[i], BTEqualStrategyNumber);
		column->base_type = type_for_digests(column->type);
		key->columns = lappend(key->columns, column);
		key->signature = psprintf("%s%s %s, ", key->signature, quote_identifier(column->name), format_type_be_qualified(column->base_type->type_id));
	}
	return key;
}

Key *
find_key(Ingest *ingest, const char *names, bool missing_ok)
{
	Bitmapset  *wanted = names ? named_columns(ingest, names) : NULL;
	Relation	table = table_open(ingest->relid, NoLock);
	Key		   *key = NULL;
	bool		has_index = false;
	ListCell   *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation	index = index_open(lfirst_oid(cell), AccessShareLock);

		/* Of two on the same columns, the one that takes NULLs for equal is the stricter. */
		if (is_index_of(index, wanted) && (!has_index || index->rd_index->indnullsnotdistinct))
		{
			has_index = true;
			key = key_of_index(table, index);
		}
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);

	if (key || missing_ok)
		return key;
	if (has_index)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("the key of \"%s\" has a generated column, which no field can fill", ingest->name),
				errhint("Name the columns of another unique index in key."));
	if (names == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE), errmsg("on_conflict needs a key, and \"%s\" has no primary key", ingest->name),
				errhint("Add one, or name the columns of a unique index in key, as in key => 'a, b'."));
	ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE), errmsg("\"%s\" has no unique index on exactly the columns in key", ingest->name),
			errdetail("An index with a WHERE clause or an expression cannot serve."), errhint("Create a unique index on (%s).", names));
}
