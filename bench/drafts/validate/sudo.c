/*
 * SPDX-License-Identifier: ISC
 *
 * Limit how often a user may run commands.  Each line of the rules file is
 *	user|%group  count  period
 * and the first match wins.  Usage is kept in one root-owned file per uid.
 */

#include <config.h>

#include <sys/stat.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <sudoers.h>

struct rate_rule {
    TAILQ_ENTRY(rate_rule) entries;
    char *who;
    unsigned int count;
    int period;
};
TAILQ_HEAD(rate_rule_list, rate_rule);

struct rate_record {
    long long start;
    unsigned int used;
};

int ratelimit_check(const struct sudoers_context *ctx, const char *rules_path, const char *dir);

static void
free_rules(struct rate_rule_list *rules)
{
    struct rate_rule *rule;
    debug_decl(free_rules, SUDOERS_DEBUG_UTIL);

    while ((rule = TAILQ_FIRST(rules)) != NULL) {
	TAILQ_REMOVE(rules, rule, entries);
	free(rule->who);
	free(rule);
    }

    debug_return;
}

/*
 * Parse a single line, which is modified.  Returns NULL on error.
 */
static struct rate_rule *
parse_rule(char *line, const char *path, unsigned int lineno)
{
    char *who, *count, *period, *last;
    struct rate_rule *rule;
    const char *errstr;
    debug_decl(parse_rule, SUDOERS_DEBUG_PARSER);

    who = strtok_r(line, " \t", &last);
    count = strtok_r(NULL, " \t", &last);
    period = strtok_r(NULL, " \t", &last);
    if (who == NULL || count == NULL || period == NULL) {
	sudo_warnx(U_("%s:%u: missing field"), path, lineno);
	debug_return_ptr(NULL);
    }

    if ((rule = calloc(1, sizeof(*rule))) == NULL)
	goto oom;
    rule->count = (unsigned int)sudo_strtonum(count, 1, INT_MAX, &errstr);
    if (errstr != NULL) {
	sudo_warnx(U_("%s:%u: count %s: %s"), path, lineno, count, U_(errstr));
	goto bad;
    }
    rule->period = parse_timeout(period);
    if (rule->period <= 0) {
	sudo_warnx(U_("%s:%u: invalid period %s"), path, lineno, period);
	goto bad;
    }
    if ((rule->who = strdup(who)) == NULL)
	goto oom;

    debug_return_ptr(rule);
oom:
    sudo_warnx(U_("%s: %s"), __func__, U_("unable to allocate memory"));
bad:
    free(rule);
    debug_return_ptr(NULL);
}

/*
 * Append the rules in path to the list.  A missing file has no rules.
 */
static bool
read_rules(const char *path, struct rate_rule_list *rules)
{
    unsigned int lineno = 0;
    size_t linesize = 0;
    char *line = NULL;
    bool ret = false;
    int error, fd;
    ssize_t len;
    FILE *fp;
    debug_decl(read_rules, SUDOERS_DEBUG_PARSER);

    fd = sudo_secure_open_file(path, ROOT_UID, (gid_t)-1, NULL, &error);
    if (fd == -1) {
	if (error == SUDO_PATH_MISSING && errno == ENOENT)
	    debug_return_bool(true);
	sudo_warnx(U_("%s is unreadable or insecure"), path);
	debug_return_bool(false);
    }
    if ((fp = fdopen(fd, "r")) == NULL) {
	sudo_warn(U_("unable to open %s"), path);
	close(fd);
	debug_return_bool(false);
    }

    while ((len = sudo_parseln(&line, &linesize, &lineno, fp, 0)) != -1) {
	struct rate_rule *rule;

	if (len == 0)
	    continue;
	if ((rule = parse_rule(line, path, lineno)) == NULL)
	    goto done;
	TAILQ_INSERT_TAIL(rules, rule, entries);
    }
    ret = feof(fp) && !ferror(fp);

done:
    free(line);
    fclose(fp);
    debug_return_bool(ret);
}

static bool
rule_matches(const struct rate_rule *rule, const struct passwd *pw)
{
    struct passwd *rule_pw;
    bool matched = false;
    debug_decl(rule_matches, SUDOERS_DEBUG_MATCH);

    if (rule->who[0] == '%')
	debug_return_bool(user_in_group(pw, rule->who + 1));

    /* Compare by ID, several names may share one. */
    if ((rule_pw = sudo_getpwnam(rule->who)) != NULL) {
	matched = rule_pw->pw_uid == pw->pw_uid;
	sudo_pw_delref(rule_pw);
    }

    debug_return_bool(matched);
}

/*
 * Count one use.  Returns true if allowed, false if not and -1 on error.
 */
static int
charge_user(const char *dir, uid_t uid, const struct rate_rule *rule)
{
    struct rate_record rec;
    char path[PATH_MAX];
    struct timespec now;
    int fd, len, ret = -1;
    ssize_t nread;
    debug_decl(charge_user, SUDOERS_DEBUG_AUTH);

    len = snprintf(path, sizeof(path), "%s/%u", dir, (unsigned int)uid);
    if (len < 0 || len >= ssizeof(path)) {
	errno = ENAMETOOLONG;
	sudo_warn("%s", dir);
	debug_return_int(-1);
    }

    fd = open(path, O_RDWR|O_CREAT|O_NOFOLLOW, S_IRUSR|S_IWUSR);
    if (fd == -1) {
	sudo_warn(U_("unable to open %s"), path);
	debug_return_int(-1);
    }
    if (!sudo_lock_file(fd, SUDO_LOCK)) {
	sudo_warn(U_("unable to lock %s"), path);
	goto out;
    }
    if (sudo_gettime_real(&now) == -1) {
	sudo_warn("%s", U_("unable to read the clock"));
	goto out;
    }

    nread = pread(fd, &rec, sizeof(rec), 0);
    if (nread == -1) {
	sudo_warn(U_("unable to read %s"), path);
	goto out;
    }
    if (nread != ssizeof(rec) || now.tv_sec - rec.start >= rule->period) {
	memset(&rec, 0, sizeof(rec));
	rec.start = now.tv_sec;
    }
    if (rec.used >= rule->count) {
	ret = false;
	goto out;
    }

    rec.used++;
    if (pwrite(fd, &rec, sizeof(rec), 0) != ssizeof(rec)) {
	sudo_warn(U_("unable to write to %s"), path);
	goto out;
    }
    ret = true;

out:
    close(fd);
    debug_return_int(ret);
}

/*
 * Returns true if the user may proceed, false if not and -1 on error.
 */
int
ratelimit_check(const struct sudoers_context *ctx, const char *rules_path,
    const char *dir)
{
    struct rate_rule_list rules = TAILQ_HEAD_INITIALIZER(rules);
    struct rate_rule *rule;
    int status = -1;
    debug_decl(ratelimit_check, SUDOERS_DEBUG_AUTH);

    if (!set_perms(ctx, PERM_ROOT))
	debug_return_int(-1);
    if (!read_rules(rules_path, &rules))
	goto restore;

    TAILQ_FOREACH(rule, &rules, entries) {
	if (rule_matches(rule, ctx->user.pw))
	    break;
    }
    if (rule == NULL) {
	status = true;
	goto restore;
    }

    status = charge_user(dir, ctx->user.uid, rule);
    if (status == false) {
	log_warningx(ctx, SLOG_AUDIT, N_("%s exceeded %u commands in %d seconds"),
	    ctx->user.name, rule->count, rule->period);
    }

restore:
    if (!restore_perms())
	status = -1;
    free_rules(&rules);
    debug_return_int(status);
}
