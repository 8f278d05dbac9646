/*
 * Copies the path that the planner chose for a query's input, with a node for
 * partial rows above each scan that the sidecar can aggregate. Every node of the
 * copy passes on the keys and the states.
 */
#include "postgres.h"

#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "aggregate.h"

typedef struct Rebuild
{
	PlannerInfo *root;
	AggregateSplit *split;
	RelOptInfo *rel;
	/* As make_ordinary_path takes them. */
	List	   *outputs;
	int			aggregated_scans;
} Rebuild;

static Path *
rebuild_relation(Rebuild *rebuild, Path *path)
{
	List	   *outputs = rebuild->outputs;
	AppendPath *append;
	ListCell   *cell;

	/* The children of a sorted Append may have been made to give other columns. */
	if ((path = bare_path(path)) == NULL || (IsA(path, AppendPath) && path->pathkeys != NIL))
		return NULL;
	if (path->parent != rebuild->rel)
		outputs = (List *) translate_to_child(rebuild->root, (Node *) outputs, path->parent, rebuild->rel);
	if (!IsA(path, AppendPath))
	{
		Path	   *partial = make_partial_scan_path(rebuild->split, path, outputs);

		rebuild->aggregated_scans += partial != NULL;
		return partial ? partial : make_ordinary_path(rebuild->split, path, outputs);
	}

	append = copy_path(path, sizeof(AppendPath), target_of(rebuild->root, outputs));
	append->subpaths = NIL;
	append->path.rows = append->path.total_cost = 0;
	foreach(cell, ((AppendPath *) path)->subpaths)
	{
		Path	   *child = rebuild_relation(rebuild, lfirst(cell));

		if (child == NULL)
			return NULL;
		append->subpaths = lappend(append->subpaths, child);
		append->path.rows += child->rows;
		append->path.total_cost += child->total_cost;
	}
	return &append->path;
}

/*
 * The rows that a partial row stands for have the same join keys, so they all
 * meet the same rows. That does not serve where the join only looks for a match
 * among them. The NULLs that an outer join adds make an ordinary row.
 */
static bool
passes_rows_on(JoinType type, bool is_outer)
{
	if (type == JOIN_SEMI || type == JOIN_ANTI)
		return is_outer;
	return !IS_RIGHT_SEMI_OR_ANTI_JOIN(type) || !is_outer;
}

static Path *rebuild_path(Rebuild *rebuild, Path *path);

static Path *
rebuild_join(Rebuild *rebuild, JoinPath *join, size_t size)
{
	PathTarget *target = target_of(rebuild->root, list_concat_copy(join->path.pathtarget->exprs, rebuild->split->partial_values));
	JoinPath   *copy = copy_path(&join->path, size, target);
	bool		is_outer = bms_is_member(rebuild->rel->relid, join->outerjoinpath->parent->relids);
	Path	  **side = is_outer ? &copy->outerjoinpath : &copy->innerjoinpath;
	Path	  **other = is_outer ? &copy->innerjoinpath : &copy->outerjoinpath;
	Path	   *old = *side;
	Cost		inputs = join->outerjoinpath->total_cost + join->innerjoinpath->total_cost;
	double		share;

	/* A merge join may rely on the order of its input, which is lost. */
	if (IsA(join, MergePath) && (old->pathkeys != NIL || (is_outer ? ((MergePath *) join)->outersortkeys : ((MergePath *) join)->innersortkeys) == NIL))
		return NULL;
	if (!fits_in_tuple(list_length(target->exprs)) || !passes_rows_on(join->jointype, is_outer) || (*side = rebuild_path(rebuild, old)) == NULL)
		return NULL;
	if ((*other)->parallel_workers > 0)
	{
		if (IsA(join, MergePath))
			return NULL;
		*other = (*other)->parent->cheapest_total_path;
	}
	share = Min((*side)->rows / Max(old->rows, 1), 1);
	copy->path.rows = clamp_row_est(join->path.rows * share);
	copy->path.total_cost = inputs - old->total_cost + (*side)->total_cost + Max(join->path.total_cost - inputs, 0) * share;
	copy->path.startup_cost = Min(copy->path.startup_cost, copy->path.total_cost);
	return &copy->path;
}

static Path *
rebuild_path(Rebuild *rebuild, Path *path)
{
	if ((path = bare_path(path)) == NULL || path->param_info)
		return NULL;
	switch (nodeTag(path))
	{
		case T_HashPath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(HashPath));
		case T_MergePath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(MergePath));
		case T_NestPath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(NestPath));
		case T_MaterialPath:
			{
				Path	   *input = rebuild_path(rebuild, ((MaterialPath *) path)->subpath);
				Path	   *material = input ? (Path *) create_material_path(path->parent, input) : NULL;

				if (material)
					material->pathtarget = input->pathtarget;
				return material;
			}
		default:
			return path->parent == rebuild->rel && rows_from_files(rebuild->root, path) > 0 ? rebuild_relation(rebuild, path) : NULL;
	}
}

Path *
make_partial_path(AggregateSplit *split, Path *path, List *columns)
{
	Rebuild		rebuild = {split->root, split, find_base_rel(split->root, split->relid)};

	rebuild.outputs = list_concat_unique(list_concat_copy(split->key_columns, split->partial_values), columns);
	path = fits_in_tuple(list_length(rebuild.outputs)) ? rebuild_path(&rebuild, path) : NULL;
	return rebuild.aggregated_scans > 0 ? path : NULL;
}
