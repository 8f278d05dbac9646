/* Every difference between PostgreSQL 15, 16, 17 and 18 that concerns us. */
#ifndef S3FILE_COMPAT_H
#define S3FILE_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "s3file needs PostgreSQL 15 or later"
#endif

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/explain.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"
#include "utils/pg_locale.h"

#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#include "varatt.h"
#define function_aclcheck(id, role, mode) object_aclcheck(ProcedureRelationId, id, role, mode)
#define schema_aclcheck(id, role, mode) object_aclcheck(NamespaceRelationId, id, role, mode)
#define server_aclcheck(id, role, mode) object_aclcheck(ForeignServerRelationId, id, role, mode)
#define type_aclcheck(id, role, mode) object_aclcheck(TypeRelationId, id, role, mode)
#define parse_type(text, type, typmod) parseTypeString(text, type, typmod, NULL)
/* The role whose rights apply, such as a view's owner; or InvalidOid for the current one. */
#define planned_role(root, rel) ((rel)->userid)
/* The datum is the caller's to free. */
#define next_sorted(sort, value, isnull) tuplesort_getdatum(sort, true, true, value, isnull, NULL)
#define below_outer_joins(root, node) remove_nulling_relids(node, (root)->outer_join_rels, NULL)
#define translate_to_child adjust_appendrel_attrs_multilevel
#define checked_relations(estate) ((estate)->es_plannedstmt->permInfos)
#define checked_role(relation) (castNode(RTEPermissionInfo, relation)->checkAsUser)
#define forget_presorted(aggregate) ((aggregate)->aggpresorted = false)
#define permissions_of(item) ((item)->p_perminfo)
#define check_permissions(pstate) ExecCheckPermissions((pstate)->p_rtable, (pstate)->p_rteperminfos, true)
/* It does not while it sends a batch to a foreign table. */
#define copy_knows_line(copy) (!(copy)->relname_only)
#define scanning_role(node) (((ForeignScan *) (node)->ss.ps.plan)->checkAsUser)
#else
#define function_aclcheck pg_proc_aclcheck
#define schema_aclcheck pg_namespace_aclcheck
#define server_aclcheck pg_foreign_server_aclcheck
#define type_aclcheck pg_type_aclcheck
#define parse_type(text, type, typmod) parseTypeString(text, type, typmod, false)
#define planned_role(root, rel) (planner_rt_fetch((rel)->relid, root)->checkAsUser)
#define next_sorted(sort, value, isnull) tuplesort_getdatum(sort, true, value, isnull, NULL)
#define below_outer_joins(root, node) (node)
#define translate_to_child(root, node, child, parent) adjust_appendrel_attrs_multilevel(root, node, (child)->relids, (parent)->relids)
#define checked_relations(estate) ((estate)->es_range_table)
#define checked_role(relation) (castNode(RangeTblEntry, relation)->checkAsUser)
#define forget_presorted(aggregate) ((void) 0)
#define permissions_of(item) ((item)->p_rte)
#define check_permissions(pstate) ExecCheckRTPerms((pstate)->p_rtable, true)
#define copy_knows_line(copy) true
#define scanning_role(node) \
	(exec_rt_fetch(((Scan *) (node)->ss.ps.plan)->scanrelid, (node)->ss.ps.state)->checkAsUser)
#endif

#if PG_VERSION_NUM >= 180000
#define IS_RIGHT_SEMI_OR_ANTI_JOIN(type) ((type) == JOIN_RIGHT_SEMI || (type) == JOIN_RIGHT_ANTI)
#elif PG_VERSION_NUM >= 160000
#define IS_RIGHT_SEMI_OR_ANTI_JOIN(type) ((type) == JOIN_RIGHT_ANTI)
#else
#define IS_RIGHT_SEMI_OR_ANTI_JOIN(type) false
#endif

/* NULL if there is neither such a setting nor a placeholder for it. */
static inline struct config_generic *
find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, true, ERROR);
#else
	for (int i = 0; i < GetNumConfigOptions(); i++)
		if (pg_strcasecmp(get_guc_variables()[i]->name, name) == 0)
			return get_guc_variables()[i];
	return NULL;
#endif
}

#define SOFT_ERRORS (PG_VERSION_NUM >= 160000)
#define SUBTRANSACTIONS_IN_PARALLEL_MODE (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 170000
#define named_wait_event(name) WaitEventExtensionNew(name)
/* These three serve COPY's option ON_ERROR. The first says whether the last row was refused, and forgets that. */
#define copy_take_soft_error(copy) ((copy)->escontext && (copy)->escontext->error_occurred && !((copy)->escontext->error_occurred = false))
#define copy_stop_quoting_bad_rows(copy) ((copy)->opts.log_verbosity = Min((copy)->opts.log_verbosity, COPY_LOG_VERBOSITY_DEFAULT))
#define raise_soft_error(fcinfo) errsave((fcinfo)->context, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION), errmsg("invalid row"))
#else
#define named_wait_event(name) PG_WAIT_EXTENSION
#define copy_take_soft_error(copy) false
#define copy_stop_quoting_bad_rows(copy) ((void) 0)
#define raise_soft_error(fcinfo) elog(ERROR, "invalid row")
#endif

#if PG_VERSION_NUM >= 180000
#define form_minimal_tuple(desc, values, nulls) heap_form_minimal_tuple(desc, values, nulls, 0)
#define EXECUTOR_RUN_PARAMETERS ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS direction, count
#define run_to_end(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define form_minimal_tuple heap_form_minimal_tuple
#define EXECUTOR_RUN_PARAMETERS ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGUMENTS direction, count, once
#define run_to_end(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define collates_by_bytes(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define plain_foreign_path(root, rel, startup, total) \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, 0, startup, total, NIL, (rel)->lateral_relids, NULL, NIL, NIL)
#elif PG_VERSION_NUM >= 170000
#define collates_by_bytes lc_collate_is_c
#define plain_foreign_path(root, rel, startup, total) \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, startup, total, NIL, (rel)->lateral_relids, NULL, NIL, NIL)
#else
#define collates_by_bytes lc_collate_is_c
#define plain_foreign_path(root, rel, startup, total) \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, startup, total, NIL, (rel)->lateral_relids, NULL, NIL)
#endif

#endif
