/* Defining servers, tables and views. Only s3file.h includes this. */

/* ---- events.c: for the event triggers ---- */

extern Node *triggering_statement(FunctionCallInfo fcinfo);
/* The last change that an ALTER makes to a table option, or NULL. */
extern DefElem *option_change(AlterTableStmt *statement, const char *name);

/* These four need SPI. */
extern void execute_sql(const char *sql, int expected);
extern List *selected_oids(const char *sql);
/* The OIDs of what the command made or altered, of kinds such as "{view,table}". */
extern List *relations_of_command(const char *kinds);
/* The foreign table among those, or InvalidOid. */
extern Oid	table_of_command(void);

/* The command must hold the table's exclusive lock. No privilege is checked. A NULL value drops the option. */
extern void set_table_option(Oid relid, const char *name, const char *value);
extern void set_column_option(Oid relid, AttrNumber number, const char *name, const char *value);

/* ---- settle.c: what views and tables remember of their files ---- */

/* For a table that has nothing settled yet. It stores nothing if the files cannot be read now. */
extern void settle_table(Oid relid);

/* ---- validator.c: checking options as they are set ---- */

/* For a table that reads a path. */
extern void check_store_table(List *options);

/* ---- ddl.c, import.c: foreign tables whose columns come from their source ---- */

extern void append_column_definition(StringInfo sql, const char *prefix, FoundColumn *column);
/* The list within OPTIONS (...). For an ALTER, `existing` says which are set rather than added. */
extern char *option_list(List *options, List *existing);
extern List *import_schema(ImportForeignSchemaStmt *statement, Oid serverid);
