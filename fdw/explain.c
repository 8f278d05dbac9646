/* The lines of EXPLAIN that say what a scan reads. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/rel.h"

#include "s3file.h"

void
explain_table(FileScan *scan, Relation relation, Oid role, const char *format, ExplainState *es)
{
	ForeignTable *table = GetForeignTable(RelationGetRelid(relation));

	if (!is_redshift_server(GetForeignServer(table->serverid)))
	{
		/* Any role can read these options in pg_foreign_table. */
		ExplainPropertyText("Path", option_value(table->options, "path"), es);
		ExplainPropertyText("Format", format, es);
	}
	else if (table_is_withheld(relation, role))	/* Access is still checked. */
		(void) input_of_table(table->relid, role, false);
	else
		redshift_explain(scan, true, es);
}

void
explain_call(FileScan *scan, PlanState *state, FuncExpr *call, List *values, List *ancestors, ExplainState *es)
{
	Const	   *path = linitial(call->args);

	if (is_redshift_function(call->funcid))
	{
		redshift_explain(scan, all_constant(call->args), es);
		return;
	}
	if (IsA(path, Const) && !path->constisnull)
		ExplainPropertyText("Path", TextDatumGetCString(path->constvalue), es);
	else
		explain_expression("Path", (Node *) path, state, ancestors, es);
	ExplainPropertyText("Format", format_to_explain(call->funcid, values ? values : call->args), es);
}
