/*
 * Process-wide list of temporarily banned IPv4 networks.
 *
 * The list is preloaded using the global "banlist-file" directive, managed
 * from the CLI, and consulted using the "ban_reason" converter.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <arpa/inet.h>

#include <haproxy/api.h>
#include <haproxy/applet.h>
#include <haproxy/cfgparse.h>
#include <haproxy/chunk.h>
#include <haproxy/cli.h>
#include <haproxy/list.h>
#include <haproxy/pool.h>
#include <haproxy/sample.h>
#include <haproxy/thread.h>
#include <haproxy/ticks.h>
#include <haproxy/tools.h>

#define BAN_MAX_ENTRIES 4096
#define BAN_MAX_REASON  128

struct ban {
	struct list list;
	struct in_addr addr, mask;
	ullong id;      /* grows along the list, starting at 1 */
	ullong hits;    /* atomically updated under the read lock */
	int expire;     /* tick, or TICK_ETERNITY */
	char *reason;   /* never NULL */
};

/* CLI context for "show banlist" */
struct show_ban_ctx {
	ullong last_id; /* last entry that was sent */
};

DECLARE_STATIC_POOL(pool_head_ban, "ban", sizeof(struct ban));

/* ban_lock protects the three variables below */
__decl_rwlock(ban_lock);
static struct list bans = LIST_HEAD_INIT(bans);
static uint ban_count;
static ullong ban_last_id;

/* Unlinks and releases <ban>. The write lock must be held. */
static void ban_delete(struct ban *ban)
{
	LIST_DELETE(&ban->list);
	ban_count--;
	free(ban->reason);
	pool_free(pool_head_ban, ban);
}

/* Bans network <net> for <ttl> milliseconds, or forever if zero. <reason> is
 * copied. Returns 0 on success, otherwise -1 with <err> filled.
 */
static int ban_add(const char *net, uint ttl, const char *reason, char **err)
{
	struct ban *ban, *cur, *back;

	ban = pool_zalloc(pool_head_ban);
	if (!ban) {
		memprintf(err, "out of memory");
		return -1;
	}

	if (!str2net(net, 0, &ban->addr, &ban->mask)) {
		memprintf(err, "invalid network '%s'", net);
		goto fail;
	}
	ban->addr.s_addr &= ban->mask.s_addr;
	ban->expire = tick_add_ifset(now_ms, MS_TO_TICKS(ttl));

	ban->reason = my_strndup(*reason ? reason : "banned", BAN_MAX_REASON);
	if (!ban->reason) {
		memprintf(err, "out of memory");
		goto fail;
	}

	HA_RWLOCK_WRLOCK(OTHER_LOCK, &ban_lock);
	list_for_each_entry_safe(cur, back, &bans, list) {
		if (tick_is_expired(cur->expire, now_ms))
			ban_delete(cur);
	}

	if (ban_count >= BAN_MAX_ENTRIES) {
		memprintf(err, "too many entries (limit is %d)", BAN_MAX_ENTRIES);
		goto fail_unlock;
	}
	ban->id = ++ban_last_id;
	LIST_APPEND(&bans, &ban->list);
	ban_count++;
	HA_RWLOCK_WRUNLOCK(OTHER_LOCK, &ban_lock);
	return 0;

 fail_unlock:
	HA_RWLOCK_WRUNLOCK(OTHER_LOCK, &ban_lock);
 fail:
	free(ban->reason);
	pool_free(pool_head_ban, ban);
	return -1;
}

/* Parses "banlist-file <path>". Each line is "<network> [<reason>]". */
static int cfg_parse_banlist_file(char **args, int section_type, struct proxy *curpx,
                                  const struct proxy *defpx, const char *file, int line,
                                  char **err)
{
	char buf[512];
	int linenum = 0;
	int ret = -1;
	FILE *f;

	if (too_many_args(1, args, err, NULL))
		return -1;

	f = fopen(args[1], "r");
	if (!f) {
		memprintf(err, "'%s' : cannot open '%s' (%s).", args[0], args[1], strerror(errno));
		return -1;
	}

	while (fgets(buf, sizeof(buf), f)) {
		char *net, *reason;

		linenum++;
		if (!strchr(buf, '\n') && !feof(f)) {
			memprintf(err, "%s:%d : line too long.", args[1], linenum);
			goto out;
		}
		buf[strcspn(buf, "#\r\n")] = 0;

		net = buf + strspn(buf, " \t");
		if (!*net)
			continue;

		reason = net + strcspn(net, " \t");
		if (*reason)
			*reason++ = 0;
		reason += strspn(reason, " \t");

		if (ban_add(net, 0, reason, err) < 0) {
			memprintf(err, "%s:%d : %s.", args[1], linenum, *err ? *err : "error");
			goto out;
		}
	}

	if (ferror(f))
		memprintf(err, "error while reading '%s'.", args[1]);
	else
		ret = 0;
 out:
	fclose(f);
	return ret;
}

/* Converts an IPv4 address to the reason for its ban. Fails if not banned. */
static int sample_conv_ban_reason(const struct arg *args, struct sample *smp, void *private)
{
	struct buffer *out = get_trash_chunk();
	struct ban *ban;
	int found = 0;

	HA_RWLOCK_RDLOCK(OTHER_LOCK, &ban_lock);
	list_for_each_entry(ban, &bans, list) {
		if (tick_is_expired(ban->expire, now_ms) ||
		    !in_net_ipv4(&smp->data.u.ipv4, &ban->mask, &ban->addr))
			continue;
		HA_ATOMIC_INC(&ban->hits);
		found = chunk_strcpy(out, ban->reason);
		break;
	}
	HA_RWLOCK_RDUNLOCK(OTHER_LOCK, &ban_lock);

	if (!found)
		return 0;

	smp->data.u.str = *out;
	smp->data.type = SMP_T_STR;
	smp->flags &= ~SMP_F_CONST;
	return 1;
}

/* Parses "add banlist <network> <duration> [<reason>]". Always returns 1. */
static int cli_parse_add_ban(char **args, char *payload, struct appctx *appctx, void *private)
{
	const char *res;
	char *err = NULL;
	uint ttl;

	if (!cli_has_level(appctx, ACCESS_LVL_ADMIN))
		return 1;

	if (!*args[2] || !*args[3])
		return cli_err(appctx, "Expects a network and a duration.\n");

	res = parse_time_err(args[3], &ttl, TIME_UNIT_MS);
	if (res == PARSE_TIME_OVER || res == PARSE_TIME_UNDER)
		return cli_err(appctx, "Duration out of range.\n");
	if (res)
		return cli_dynerr(appctx, memprintf(&err, "Unexpected '%c' in duration.\n", *res));

	if (ban_add(args[2], ttl, args[4], &err) < 0)
		return cli_dynerr(appctx, err);
	return 1;
}

/* Parses "del banlist <network>". Always returns 1. */
static int cli_parse_del_ban(char **args, char *payload, struct appctx *appctx, void *private)
{
	struct in_addr addr, mask;
	struct ban *ban, *back;
	int deleted = 0;

	if (!cli_has_level(appctx, ACCESS_LVL_ADMIN))
		return 1;

	if (!str2net(args[2], 0, &addr, &mask))
		return cli_err(appctx, "Expects an IPv4 network.\n");

	HA_RWLOCK_WRLOCK(OTHER_LOCK, &ban_lock);
	list_for_each_entry_safe(ban, back, &bans, list) {
		if (ban->addr.s_addr == (addr.s_addr & mask.s_addr) &&
		    ban->mask.s_addr == mask.s_addr) {
			ban_delete(ban);
			deleted++;
		}
	}
	HA_RWLOCK_WRUNLOCK(OTHER_LOCK, &ban_lock);

	return deleted ? 1 : cli_err(appctx, "No such entry.\n");
}

/* Dumps the list. Returns 0 if it must be called again, otherwise 1. */
static int cli_io_handler_show_ban(struct appctx *appctx)
{
	struct show_ban_ctx *ctx = applet_reserve_svcctx(appctx, sizeof(*ctx));
	char addr[INET_ADDRSTRLEN];
	struct ban *ban;
	int done = 1;

	HA_RWLOCK_RDLOCK(OTHER_LOCK, &ban_lock);
	list_for_each_entry(ban, &bans, list) {
		if (ban->id <= ctx->last_id || tick_is_expired(ban->expire, now_ms))
			continue;

		inet_ntop(AF_INET, &ban->addr, addr, sizeof(addr));
		chunk_printf(&trash, "%s/%u hits=%llu", addr,
		             my_popcountl(ban->mask.s_addr), HA_ATOMIC_LOAD(&ban->hits));
		if (tick_isset(ban->expire))
			chunk_appendf(&trash, " exp=%dms", TICKS_TO_MS(tick_remain(now_ms, ban->expire)));
		chunk_appendf(&trash, " %s\n", ban->reason);

		if (applet_putchk(appctx, &trash) == -1) {
			done = 0;
			break;
		}
		ctx->last_id = ban->id;
	}
	HA_RWLOCK_RDUNLOCK(OTHER_LOCK, &ban_lock);
	return done;
}

/* Releases all entries. Threads are already stopped. */
static void ban_deinit(void)
{
	while (!LIST_ISEMPTY(&bans))
		ban_delete(LIST_NEXT(&bans, struct ban *, list));
}

REGISTER_POST_DEINIT(ban_deinit);

static struct cfg_kw_list cfg_kws = {ILH, {
	{ CFG_GLOBAL, "banlist-file", cfg_parse_banlist_file },
	{ 0, NULL, NULL }
}};

INITCALL1(STG_REGISTER, cfg_register_keywords, &cfg_kws);

static struct sample_conv_kw_list conv_kws = {ILH, {
	{ "ban_reason", sample_conv_ban_reason, 0, NULL, SMP_T_IPV4, SMP_T_STR },
	{ /* END */ },
}};

INITCALL1(STG_REGISTER, sample_register_convs, &conv_kws);

static struct cli_kw_list cli_kws = {{ },{
	{ { "add", "banlist", NULL },  "add banlist <net> <time> [<reason>]     : ban a network", cli_parse_add_ban, NULL },
	{ { "del", "banlist", NULL },  "del banlist <net>                       : lift a ban", cli_parse_del_ban, NULL },
	{ { "show", "banlist", NULL }, "show banlist                            : list banned networks", NULL, cli_io_handler_show_ban },
	{{},}
}};

INITCALL1(STG_REGISTER, cli_register_kw, &cli_kws);
