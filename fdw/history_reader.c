/*
 * A SECURITY DEFINER function cannot tell who called it, and one that is told
 * could be lied to. So s3file_private.NAME_for(reader) is granted to nobody, and
 * is reached through s3file_private.NAME(), which passes the current role.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

PG_FUNCTION_INFO_V1(s3file_for_reader);
Datum
s3file_for_reader(PG_FUNCTION_ARGS)
{
	LOCAL_FCINFO(call, 1);
	Oid			self = fcinfo->flinfo->fn_oid;
	Oid			parameter = NAMEOID;
	Oid			definer = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(psprintf("%s_for", get_func_name(self))),
										  PointerGetDatum(buildoidvector(&parameter, 1)), ObjectIdGetDatum(get_func_namespace(self)));
	FmgrInfo	function;

	/* It is written in PL/pgSQL, so it puts all its rows in the caller's result at once. */
	fmgr_info(definer, &function);
	InitFunctionCallInfoData(*call, &function, 1, InvalidOid, NULL, fcinfo->resultinfo);
	call->args[0] = (NullableDatum) {DirectFunctionCall1(namein, CStringGetDatum(GetUserNameFromId(GetUserId(), false))), false};
	FunctionCallInvoke(call);
	PG_RETURN_NULL();
}
