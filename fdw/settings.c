#include "postgres.h"

#include "utils/guc.h"

#include "builtin.h"
#include "s3file.h"

char	   *sidecar_url;
char	   *token_file;
char	   *ca_file;
int			sidecar_timeout = 60000;
bool		enable_pushdown = true;

/*
 * Until the library is loaded, any role may give the setting a value, which can displace the server's own. PostgreSQL
 * then refuses that value and leaves the default, "auto". Such a session gets no sidecar, rather than the built-in one.
 */
static void
define_sidecar_url(void)
{
	static const char name[] = "s3file.sidecar_url";
	struct config_generic *setting = find_setting(name);
	bool		had_value = setting && setting->source != PGC_S_DEFAULT;
	bool		had_reset_value = setting && setting->reset_source != PGC_S_DEFAULT;

	DefineCustomStringVariable(name, "Which sidecar to use: auto, builtin, unix:/path, or an http or https URL.",
							   "auto means the built-in one, unless a separate one has been set up on this machine.", &sidecar_url, "auto",
							   PGC_SUSET, GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	setting = find_setting(name);
	if ((had_value && setting->source == PGC_S_DEFAULT) || (had_reset_value && setting->reset_source == PGC_S_DEFAULT))
		SetConfigOption(name, "", PGC_SUSET, PGC_S_DYNAMIC_DEFAULT);
}

void
install_settings(void)
{
	define_sidecar_url();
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
