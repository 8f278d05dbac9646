/* Tells the faults of the data from the errors that must fail a load, and brings deferred ones forward. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "ingest.h"

ErrorData *
copy_error(ErrorData *error)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData  *volatile copy = NULL;

	PG_TRY();
	{
		ReThrowError(error);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		copy = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return copy;
}

/* A plain RAISE EXCEPTION is how a trigger refuses a row, and a value can be too long for an index. */
bool
is_fault_of_rows(ErrorData *error)
{
	int			code = error->sqlerrcode;

	return (ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION && code != ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED) ||
		ERRCODE_TO_CATEGORY(code) == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
		code == ERRCODE_RAISE_EXCEPTION || code == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
}

/* As isFaultOfFile in src/ingest/faults.ts. */
static bool
is_fault_of_file(ErrorData *error)
{
	int			code = error->sqlerrcode;

	return ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION || code == ERRCODE_UNDEFINED_COLUMN ||
		code == ERRCODE_FEATURE_NOT_SUPPORTED || code == ERRCODE_PROGRAM_LIMIT_EXCEEDED || code == ERRCODE_TOO_MANY_COLUMNS;
}

bool
is_fault_of_data(Ingest *ingest, ErrorData *error)
{
	if (ingest->stage == STAGE_READING)
		return (caught_refused_value() && error->sqlerrcode != ERRCODE_QUERY_CANCELED) || (caught_sidecar_error() && is_fault_of_file(error));
	return ingest->stage == STAGE_REFUSING || (ingest->stage == STAGE_WRITING && is_fault_of_rows(error));
}

void
withholding(Ingest *ingest, void (*work) (void *), void *arg)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		work(arg);
	}
	PG_CATCH();
	{
		if (!ingest->withheld)
			PG_RE_THROW();
		rethrow_withheld(caller);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
}

typedef struct Sql
{
	const char *text;
	Datum		texts;
} Sql;

static void
execute_with_texts(void *arg)
{
	Sql		   *sql = arg;
	Oid			type = TEXTARRAYOID;

	if (SPI_execute_with_args(sql->text, sql->texts ? 1 : 0, &type, &sql->texts, NULL, false, 0) < 0)
		elog(ERROR, "could not run: %s", sql->text);
}

uint64
run_on_target(Ingest *ingest, const char *text, Datum texts)
{
	withholding(ingest, execute_with_texts, &(Sql) {text, texts});
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed;
}

/* ---- Rows that a repeatable snapshot hides ---- */

uint64
count_latest(SPIPlanPtr query, Datum *arguments)
{
	if (SPI_execute_snapshot(query, arguments, NULL, GetLatestSnapshot(), InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not look for newer rows");
	SPI_freetuptable(SPI_tuptable);
	return SPI_processed;
}

void
raise_unseen_rows(Ingest *ingest)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to \"%s\"", ingest->name),
			errdetail("Rows that the files would replace or match were committed after this transaction took its snapshot."),
			errhint("Run the transaction again."));
}

/* ---- Deferred constraints ---- */

/* SET CONSTRAINTS finds a partition's constraint through the one that it was made from. */
static RangeVar *
constraint_name(Oid constraint)
{
	HeapTuple	tuple = SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(constraint));
	Form_pg_constraint form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for constraint %u", constraint);
	form = (Form_pg_constraint) GETSTRUCT(tuple);
	if (OidIsValid(form->conparentid))
		return constraint_name(form->conparentid);
	return makeRangeVar(get_namespace_name(form->connamespace), NameStr(form->conname), -1);
}

static bool
are_all_deferrable(RangeVar *name)
{
	Relation	constraints = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;
	bool		all = true;

	ScanKeyInit(&keys[0], Anum_pg_constraint_conname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum(name->relname));
	ScanKeyInit(&keys[1], Anum_pg_constraint_connamespace, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(get_namespace_oid(name->schemaname, false)));
	scan = systable_beginscan(constraints, ConstraintNameNspIndexId, true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		all &= ((Form_pg_constraint) GETSTRUCT(tuple))->condeferrable;
	systable_endscan(scan);
	table_close(constraints, AccessShareLock);
	return all;
}

/* Every deferred constraint works through triggers, and a foreign key has them on both its tables. */
void
find_deferred(Ingest *ingest)
{
	Relation	triggers = table_open(TriggerRelationId, AccessShareLock);
	ListCell   *cell;

	foreach(cell, find_all_inheritors(ingest->relid, NoLock, NULL))
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple	tuple;

		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(triggers, TriggerRelidNameIndexId, true, NULL, 1, &key);
		while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		{
			Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);
			RangeVar   *name;

			if (!trigger->tginitdeferred || !OidIsValid(trigger->tgconstraint))
				continue;
			name = constraint_name(trigger->tgconstraint);
			ingest->deferred = list_append_unique(ingest->deferred, name);
			if (TRIGGER_FOR_INSERT(trigger->tgtype))
				ingest->deferred_on_insert = list_append_unique(ingest->deferred_on_insert, name);
		}
		systable_endscan(scan);
	}
	table_close(triggers, AccessShareLock);
	foreach(cell, ingest->deferred)
		if (are_all_deferrable(lfirst(cell)))
			ingest->deferrable_again = lappend(ingest->deferrable_again, lfirst(cell));
}

void
set_constraints(List *constraints, bool deferred)
{
	ConstraintsSetStmt statement = {.type = T_ConstraintsSetStmt,.constraints = constraints,.deferred = deferred};

	/* With no names, it would mean all of them. */
	if (constraints != NIL)
		AfterTriggerSetState(&statement);
}

static void
fire_deferred(void *arg)
{
	Ingest	   *ingest = arg;

	CommandCounterIncrement();
	set_constraints(ingest->deferred, false);
	set_constraints(ingest->deferrable_again, true);
}

void
check_deferred(Ingest *ingest)
{
	ingest->stage = STAGE_WRITING;
	withholding(ingest, fire_deferred, ingest);
	ingest->stage = STAGE_OTHER;
}
