/*
 fe-later.c : irssi

 /LATER - send a message after a delay
*/

#include "module.h"
#include <irssi/src/core/signals.h>
#include <irssi/src/core/commands.h>
#include <irssi/src/core/levels.h>
#include <irssi/src/core/misc.h>
#include <irssi/src/core/servers.h>
#include <irssi/src/core/settings.h>
#include <irssi/src/core/window-item-def.h>

#include <irssi/src/fe-common/core/printtext.h>

typedef struct {
	guint id;
	guint timeout_tag; /* 0 once the timeout has fired */
	time_t due;

	char *server_tag; /* the server may reconnect while we wait */
	char *target;
	char *text;
} LATER_REC;

static GSList *laters;
static guint last_id;

static void later_destroy(LATER_REC *rec)
{
	laters = g_slist_remove(laters, rec);

	if (rec->timeout_tag != 0)
		g_source_remove(rec->timeout_tag);
	g_free(rec->server_tag);
	g_free(rec->target);
	g_free(rec->text);
	g_free(rec);
}

static LATER_REC *later_find(guint id)
{
	GSList *tmp;

	for (tmp = laters; tmp != NULL; tmp = tmp->next) {
		LATER_REC *rec = tmp->data;

		if (rec->id == id)
			return rec;
	}

	return NULL;
}

/* soonest first */
static int later_cmp(const LATER_REC *a, const LATER_REC *b)
{
	return a->due < b->due ? -1 : a->due > b->due;
}

/* Keep the text of a message that couldn't be sent */
static void later_save_unsent(LATER_REC *rec)
{
	const char *setting;
	char *path;
	FILE *f;
	int failed;

	setting = settings_get_str("later_unsent_file");
	if (*setting == '\0')
		return;

	path = convert_home(setting);
	f = fopen(path, "a");
	if (f == NULL) {
		printtext(NULL, NULL, MSGLEVEL_CLIENTERROR, "Couldn't open %s: %s",
		          path, g_strerror(errno));
		g_free(path);
		return;
	}

	failed = fprintf(f, "%s %s %s\n", rec->server_tag, rec->target, rec->text) < 0;
	if (fclose(f) != 0 || failed)
		printtext(NULL, NULL, MSGLEVEL_CLIENTERROR, "Couldn't write %s", path);
	g_free(path);
}

static gboolean later_timeout(gpointer data)
{
	LATER_REC *rec = data;
	SERVER_REC *server;
	char *args;

	/* signal handlers may run /LATER commands, so hide it from them */
	rec->timeout_tag = 0;
	laters = g_slist_remove(laters, rec);

	server = server_find_tag(rec->server_tag);
	if (server == NULL || !server->connected) {
		printtext(NULL, NULL, MSGLEVEL_CLIENTERROR,
		          "Not connected to %s, message to %s not sent",
		          rec->server_tag, rec->target);
		later_save_unsent(rec);
	} else {
		args = g_strconcat("-- ", rec->target, " ", rec->text, NULL);
		signal_emit("command msg", 3, args, server, NULL);
		g_free(args);
	}

	later_destroy(rec);
	return FALSE;
}

/* SYNTAX: LATER ADD [-target <target>] <delay> <message> */
static void cmd_later_add(const char *data, SERVER_REC *server, WI_ITEM_REC *item)
{
	GHashTable *optlist;
	LATER_REC *rec;
	const char *target;
	char *delay, *text;
	void *free_arg;
	int msecs;

	if (server == NULL || !server->connected)
		cmd_return_error(CMDERR_NOT_CONNECTED);

	if (!cmd_get_params(data, &free_arg, 2 | PARAM_FLAG_OPTIONS | PARAM_FLAG_GETREST,
	                    "later add", &optlist, &delay, &text))
		return;

	if (*delay == '\0' || *text == '\0')
		cmd_param_error(CMDERR_NOT_ENOUGH_PARAMS);
	if (!parse_time_interval(delay, &msecs) || msecs <= 0)
		cmd_param_error(CMDERR_INVALID_TIME);

	target = g_hash_table_lookup(optlist, "target");
	if (target == NULL) {
		if (item == NULL)
			cmd_param_error(CMDERR_NOT_JOINED);
		target = window_item_get_target(item);
	}

	rec = g_new0(LATER_REC, 1);
	rec->id = ++last_id;
	rec->due = time(NULL) + msecs / 1000;
	rec->server_tag = g_strdup(server->tag);
	rec->target = g_strdup(target);
	rec->text = g_strdup(text);
	rec->timeout_tag = g_timeout_add(msecs, later_timeout, rec);
	laters = g_slist_insert_sorted(laters, rec, (GCompareFunc) later_cmp);

	printtext(NULL, NULL, MSGLEVEL_CLIENTNOTICE, "Message %u to %s queued", rec->id, target);
	cmd_params_free(free_arg);
}

/* Returns the number of messages removed */
static int later_remove_matching(const char *mask)
{
	GSList *tmp, *next;
	int count = 0;

	for (tmp = laters; tmp != NULL; tmp = next) {
		LATER_REC *rec = tmp->data;

		next = tmp->next;
		if (match_wildcards(mask, rec->target)) {
			later_destroy(rec);
			count++;
		}
	}

	return count;
}

/* SYNTAX: LATER REMOVE <id>|<target mask> */
static void cmd_later_remove(const char *data)
{
	LATER_REC *rec;
	char *what, *end;
	void *free_arg;
	guint id;
	int removed = 0;

	if (!cmd_get_params(data, &free_arg, 1, &what))
		return;
	if (*what == '\0')
		cmd_param_error(CMDERR_NOT_ENOUGH_PARAMS);

	if (parse_uint(what, &end, 10, &id) && *end == '\0') {
		rec = later_find(id);
		if (rec != NULL) {
			later_destroy(rec);
			removed = 1;
		}
	} else {
		removed = later_remove_matching(what);
	}

	printtext(NULL, NULL, MSGLEVEL_CLIENTNOTICE, "Removed %d messages for %s", removed, what);
	cmd_params_free(free_arg);
}

/* SYNTAX: LATER LIST */
static void cmd_later_list(void)
{
	GString *str;
	GSList *tmp;

	str = g_string_new("Queued messages:");
	for (tmp = laters; tmp != NULL; tmp = tmp->next) {
		LATER_REC *rec = tmp->data;
		char *when = my_asctime(rec->due);

		g_string_append_printf(str, "\n%3u %s %s/%s: %s", rec->id, when,
		                       rec->server_tag, rec->target, rec->text);
		g_free(when);
	}

	printtext_multiline(NULL, NULL, MSGLEVEL_CLIENTCRAP, "%s", str->str);
	g_string_free(str, TRUE);
}

static void cmd_later(const char *data, SERVER_REC *server, WI_ITEM_REC *item)
{
	if (*data == '\0')
		cmd_later_list();
	else
		command_runsub("later", data, server, item);
}

static void sig_query_nick_changed(WI_ITEM_REC *query, const char *oldnick)
{
	GSList *tmp;

	if (query->server == NULL)
		return;

	for (tmp = laters; tmp != NULL; tmp = tmp->next) {
		LATER_REC *rec = tmp->data;

		if (g_ascii_strcasecmp(rec->server_tag, query->server->tag) == 0 &&
		    g_ascii_strcasecmp(rec->target, oldnick) == 0) {
			g_free(rec->target);
			rec->target = g_strdup(query->name);
		}
	}
}

void fe_later_init(void)
{
	settings_add_str("misc", "later_unsent_file", "~/.irssi/unsent");

	signal_add("query nick changed", (SIGNAL_FUNC) sig_query_nick_changed);
	command_bind("later", NULL, (SIGNAL_FUNC) cmd_later);
	command_bind("later add", NULL, (SIGNAL_FUNC) cmd_later_add);
	command_bind("later remove", NULL, (SIGNAL_FUNC) cmd_later_remove);
	command_bind("later list", NULL, (SIGNAL_FUNC) cmd_later_list);
	command_set_options("later add", "+target");
}

void fe_later_deinit(void)
{
	while (laters != NULL)
		later_destroy(laters->data);

	signal_remove("query nick changed", (SIGNAL_FUNC) sig_query_nick_changed);
	command_unbind("later", (SIGNAL_FUNC) cmd_later);
	command_unbind("later add", (SIGNAL_FUNC) cmd_later_add);
	command_unbind("later remove", (SIGNAL_FUNC) cmd_later_remove);
	command_unbind("later list", (SIGNAL_FUNC) cmd_later_list);
}
