#include "postgres.h"

#include "utils/guc.h"

#include "builtin.h"
#include "s3file.h"

char	   *sidecar_url;
char	   *token_file;
char	   *ca_file;
int			sidecar_timeout = 60000;
bool		enable_pushdown = true;

void
install_settings(void)
{
	DefineCustomStringVariable("s3file.sidecar_url", "Which sidecar to use: auto, builtin, unix:/path, or an http or https URL.",
							   "auto means the built-in one, unless a separate one has been set up on this machine.", &sidecar_url, "auto",
							   PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	DefineCustomStringVariable("s3file.token_file", "A file that holds the sidecar's token.",
							   NULL, &token_file, "", PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	DefineCustomStringVariable("s3file.ca_file", "Certificates to check an https sidecar against, in place of the system's.",
							   NULL, &ca_file, "", PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	DefineCustomIntVariable("s3file.timeout", "How long the sidecar may stay silent.",
							"A working sidecar sends something every second, however slow the store is.",
							&sidecar_timeout, 60000, 1500, INT_MAX, PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomBoolVariable("s3file.enable_pushdown", "Lets the sidecar filter rows, aggregate them, and keep only the top ones.",
							 NULL, &enable_pushdown, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	install_builtin_settings();
	MarkGUCPrefixReserved("s3file");
}
