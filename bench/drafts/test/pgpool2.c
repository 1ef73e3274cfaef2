/* -*-pgsql-c-*- */
/*
 * pgpool: a language independent connection pool server for PostgreSQL
 *
 * pool_query_rules.c: per-user rules that allow, log or deny statements.
 *
 * Each line of the rules file reads "user action pattern".  The user "*"
 * stands for everybody, and the pattern, an extended regular expression, is
 * the rest of the line.  The first rule that matches decides.
 */
#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "pool.h"
#include "parser/pg_list.h"
#include "utils/elog.h"
#include "utils/json_writer.h"
#include "utils/memutils.h"
#include "utils/palloc.h"
#include "utils/pool_path.h"

#define MAX_RULE_LINE		1024
#define MAX_LOGGED_QUERY	200

typedef enum
{
	RULE_ALLOW,
	RULE_LOG,
	RULE_DENY
} RuleAction;

typedef struct
{
	char	   *user;			/* NULL matches everybody */
	char	   *pattern;
	regex_t		regex;
	RuleAction	action;
	int			lineno;
	long		hits;
} QueryRule;

static char *const action_names[] = {"allow", "log", "deny"};

#define NUM_ACTIONS (sizeof(action_names) / sizeof(action_names[0]))

static List *query_rules = NIL;

static void
free_rules(List *rules)
{
	ListCell   *cell;

	foreach(cell, rules)
	{
		QueryRule  *rule = lfirst(cell);

		regfree(&rule->regex);
		if (rule->user)
			pfree(rule->user);
		pfree(rule->pattern);
	}
	list_free_deep(rules);
}

/*
 * Parse one line, which is modified.  Returns NULL if it is not valid.
 */
static QueryRule *
parse_rule(char *line, int lineno)
{
	QueryRule  *rule;
	char	   *saveptr;
	char	   *user = strtok_r(line, " \t", &saveptr);
	char	   *action = strtok_r(NULL, " \t", &saveptr);
	char	   *pattern = strtok_r(NULL, "", &saveptr);
	size_t		i;
	int			rc;

	if (user == NULL || action == NULL || pattern == NULL)
	{
		ereport(WARNING,
				(errmsg("query rule at line %d has too few fields", lineno)));
		return NULL;
	}
	pattern += strspn(pattern, " \t");

	for (i = 0; i < NUM_ACTIONS; i++)
	{
		if (strcasecmp(action, action_names[i]) == 0)
			break;
	}
	if (i == NUM_ACTIONS)
	{
		ereport(WARNING,
				(errmsg("unknown action \"%s\" at line %d", action, lineno)));
		return NULL;
	}

	rule = palloc0(sizeof(QueryRule));
	rc = regcomp(&rule->regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
	if (rc != 0)
	{
		char		reason[128];

		regerror(rc, &rule->regex, reason, sizeof(reason));
		pfree(rule);
		ereport(WARNING,
				(errmsg("invalid pattern at line %d", lineno),
				 errdetail("%s", reason)));
		return NULL;
	}

	if (strcmp(user, "*") != 0)
		rule->user = pstrdup(user);
	rule->pattern = pstrdup(pattern);
	rule->action = (RuleAction) i;
	rule->lineno = lineno;
	return rule;
}

/*
 * Load or reload the rules.  A relative name is taken from the directory of
 * pgpool.conf.  On failure the previous rules stay in force.
 */
bool
pool_load_query_rules(const char *filename)
{
	char		dir[POOLMAXPATHLEN + 1];
	char		line[MAX_RULE_LINE];
	char	   *path;
	FILE	   *fp;
	struct stat st;
	List	   *rules = NIL;
	MemoryContext oldcontext;
	int			lineno = 0;
	bool		ok = true;

	strlcpy(dir, get_config_file_name(), sizeof(dir));
	get_parent_directory(dir);
	path = make_absolute_path(filename, dir);

	fp = fopen(path, "r");
	if (fp == NULL)
	{
		ereport(WARNING,
				(errmsg("could not open query rules file \"%s\": %m", path)));
		pfree(path);
		return false;
	}

	if (fstat(fileno(fp), &st) < 0 || (st.st_mode & (S_IWGRP | S_IWOTH)) != 0)
	{
		ereport(WARNING,
				(errmsg("\"%s\" must be writable by its owner only", path)));
		fclose(fp);
		pfree(path);
		return false;
	}

	oldcontext = MemoryContextSwitchTo(TopMemoryContext);
	while (fgets(line, sizeof(line), fp) != NULL)
	{
		size_t		len = strlen(line);
		char	   *start;
		QueryRule  *rule;

		lineno++;
		if (len == sizeof(line) - 1 && line[len - 1] != '\n')
		{
			ereport(WARNING,
					(errmsg("line %d of \"%s\" is too long", lineno, path)));
			ok = false;
			break;
		}
		while (len > 0 && isspace((unsigned char) line[len - 1]))
			line[--len] = '\0';

		start = line + strspn(line, " \t");
		if (*start == '\0' || *start == '#')
			continue;

		rule = parse_rule(start, lineno);
		if (rule == NULL)
		{
			ok = false;
			break;
		}
		rules = lappend(rules, rule);
	}
	MemoryContextSwitchTo(oldcontext);

	if (ferror(fp))
	{
		ereport(WARNING,
				(errmsg("could not read \"%s\": %m", path)));
		ok = false;
	}
	fclose(fp);

	if (ok)
	{
		free_rules(query_rules);
		query_rules = rules;
		ereport(LOG,
				(errmsg("loaded %d query rules from \"%s\"", list_length(rules), path)));
	}
	else
		free_rules(rules);

	pfree(path);
	return ok;
}

/*
 * Returns true if the user may run the query.
 */
bool
pool_query_is_allowed(const char *user, const char *query)
{
	ListCell   *cell;

	foreach(cell, query_rules)
	{
		QueryRule  *rule = lfirst(cell);

		if (rule->user != NULL && strcmp(rule->user, user) != 0)
			continue;
		if (regexec(&rule->regex, query, 0, NULL, 0) != 0)
			continue;

		rule->hits++;
		if (rule->action != RULE_ALLOW)
		{
			char		excerpt[MAX_LOGGED_QUERY + sizeof("...")];

			if (strlcpy(excerpt, query, MAX_LOGGED_QUERY + 1) > MAX_LOGGED_QUERY)
				strcat(excerpt, "...");
			ereport(LOG,
					(errmsg("query of user \"%s\" matched the %s rule at line %d",
							user, action_names[rule->action], rule->lineno),
					 errdetail("%s", excerpt)));
		}
		return rule->action != RULE_DENY;
	}
	return true;
}

/*
 * Returns the rules and this process's hit counts as a palloc'd JSON string.
 */
char *
pool_query_rules_to_json(void)
{
	JsonNode   *jNode = jw_create_with_object(true);
	ListCell   *cell;
	char	   *result;

	jw_start_array(jNode, "rules");
	foreach(cell, query_rules)
	{
		QueryRule  *rule = lfirst(cell);

		jw_start_object(jNode, "rule");
		jw_put_string(jNode, "user", rule->user ? rule->user : "*");
		jw_put_string(jNode, "action", action_names[rule->action]);
		jw_put_string(jNode, "pattern", rule->pattern);
		jw_put_long(jNode, "hits", rule->hits);
		jw_end_element(jNode);
	}
	jw_finish_document(jNode);

	result = pstrdup(jw_get_json_string(jNode));
	jw_destroy(jNode);
	return result;
}
