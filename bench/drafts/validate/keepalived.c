/*
 * Soft:        Keepalived is a failover program for the LVS project
 *              <www.linuxvirtualserver.org>. It monitor & manipulate
 *              a loadbalanced server pool using multi-layer checks.
 *
 * Part:        MEMCACHED checker. Sends "stats" and compares the counters
 *              in the reply with the configured limits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check_api.h"
#include "ipwrapper.h"
#include "layer4.h"
#include "logger.h"
#include "memory.h"
#include "parser.h"
#include "utils.h"

#define CHECKER_MEMCACHED	((checker_type_t)(CHECKER_FILE + 1))

#define MC_REQUEST	"stats\r\n"
#define MC_END		"END\r\n"
#define MC_BUF_STEP	1024U
#define MC_BUF_MAX	(64 * 1024U)

typedef struct _mc_limit {
	char		*name;
	uint64_t	max;
	list_head_t	e_list;
} mc_limit_t;

typedef struct _mc_check {
	list_head_t	limits;		/* mc_limit_t */
	char		*buf;		/* reply so far, NUL terminated */
	size_t		size;
	size_t		len;
} mc_check_t;

void install_memcached_check_keyword(void);
static void mc_connect_thread(thread_ref_t);

static void
free_mc_check(checker_t *checker)
{
	mc_check_t *mc = CHECKER_ARG(checker);
	mc_limit_t *limit, *limit_tmp;

	list_for_each_entry_safe(limit, limit_tmp, &mc->limits, e_list) {
		FREE(limit->name);
		FREE(limit);
	}
	FREE_PTR(mc->buf);
	FREE(mc);
	FREE(checker->co);
	FREE(checker);
}

static void
dump_mc_check(FILE *fp, const checker_t *checker)
{
	const mc_check_t *mc = CHECKER_ARG(checker);
	mc_limit_t *limit;

	conf_write(fp, "   Keepalive method = MEMCACHED_CHECK");
	list_for_each_entry(limit, &mc->limits, e_list)
		conf_write(fp, "   Limit %s = %" PRIu64, limit->name, limit->max);
}

static bool
compare_mc_check(const checker_t *old_c, checker_t *new_c)
{
	return compare_conn_opts(old_c->co, new_c->co);
}

static const checker_funcs_t mc_checker_funcs = { CHECKER_MEMCACHED, free_mc_check, dump_mc_check, compare_mc_check, NULL };

static mc_limit_t *
mc_find_limit(mc_check_t *mc, const char *name)
{
	mc_limit_t *limit;

	list_for_each_entry(limit, &mc->limits, e_list) {
		if (!strcmp(limit->name, name))
			return limit;
	}

	return NULL;
}

static void
mc_check_handler(__attribute__((unused)) const vector_t *strvec)
{
	mc_check_t *mc;

	PMALLOC(mc);
	INIT_LIST_HEAD(&mc->limits);
	queue_checker(&mc_checker_funcs, mc_connect_thread, mc, CHECKER_NEW_CO(), true);
}

/* stat_max <name> <value> */
static void
mc_stat_max_handler(const vector_t *strvec)
{
	mc_check_t *mc = CHECKER_ARG(current_checker);
	mc_limit_t *limit;
	uint64_t max;

	if (vector_size(strvec) < 3 ||
	    !read_unsigned64_strvec(strvec, 2, &max, 0, UINT64_MAX, false)) {
		report_config_error(CONFIG_GENERAL_ERROR, "stat_max requires a name and a number");
		return;
	}

	if (mc_find_limit(mc, strvec_slot(strvec, 1))) {
		report_config_error(CONFIG_GENERAL_ERROR, "Duplicate stat_max %s - ignoring", strvec_slot(strvec, 1));
		return;
	}

	PMALLOC(limit);
	limit->name = STRDUP(strvec_slot(strvec, 1));
	limit->max = max;
	list_add_tail(&limit->e_list, &mc->limits);
}

static void
mc_end_handler(void)
{
	if (!check_conn_opts(current_checker->co))
		dequeue_new_checker();
}

void
install_memcached_check_keyword(void)
{
	vpp_t check_ptr;

	install_keyword("MEMCACHED_CHECK", &mc_check_handler);
	check_ptr = install_sublevel(VPP &current_checker);
	install_checker_common_keywords(true);
	install_keyword("stat_max", &mc_stat_max_handler);
	install_level_end_handler(mc_end_handler);
	install_sublevel_end(check_ptr);
}

/* Record the outcome (error is NULL on success) and schedule the next run. */
static void
mc_finish(thread_ref_t thread, const char *error)
{
	checker_t *checker = THREAD_ARG(thread);
	mc_check_t *mc = CHECKER_ARG(checker);
	unsigned long delay = checker->delay_loop;

	if (error && checker->is_up && checker->retry_it < checker->retry) {
		checker->retry_it++;
		delay = checker->delay_before_retry;
	} else {
		checker->retry_it = 0;
		if (!checker->has_run || checker->is_up != !error) {
			log_message(LOG_INFO, "MEMCACHED_CHECK on %s: %s", FMT_CHK(checker), error ? error : "success");
			update_svr_checker_state(error ? DOWN : UP, checker);
		}
	}
	checker->has_run = true;

	FREE_PTR(mc->buf);
	mc->size = mc->len = 0;

	thread_add_timer(thread->master, mc_connect_thread, checker, delay);
}

/* Returns NULL if all the counters are within their limits. */
static const char *
mc_check_reply(mc_check_t *mc)
{
	static char reason[128];
	char name[64];
	char *line, *save;
	const mc_limit_t *limit;
	uint64_t val;

	for (line = strtok_r(mc->buf, "\r\n", &save); line; line = strtok_r(NULL, "\r\n", &save)) {
		if (sscanf(line, "STAT %63s %" SCNu64, name, &val) != 2)
			continue;

		limit = mc_find_limit(mc, name);
		if (limit && val > limit->max) {
			snprintf(reason, sizeof(reason), "%s is %" PRIu64, name, val);
			return reason;
		}
	}

	return NULL;
}

static void
mc_read_thread(thread_ref_t thread)
{
	checker_t *checker = THREAD_ARG(thread);
	mc_check_t *mc = CHECKER_ARG(checker);
	const size_t end_len = sizeof(MC_END) - 1;
	const char *error;
	ssize_t n;

	if (thread->type == THREAD_READ_TIMEOUT) {
		error = "read timeout";
		goto done;
	}

	if (mc->len + 1 >= mc->size) {
		if (mc->size >= MC_BUF_MAX) {
			error = "reply too long";
			goto done;
		}
		mc->size += MC_BUF_STEP;
		mc->buf = mc->buf ? REALLOC(mc->buf, mc->size) : MALLOC(mc->size);
	}

	n = read(thread->u.f.fd, mc->buf + mc->len, mc->size - mc->len - 1);
	if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR)) {
		error = "connection lost";
		goto done;
	}
	if (n > 0)
		mc->len += (size_t)n;
	mc->buf[mc->len] = '\0';

	if (mc->len < end_len || strcmp(mc->buf + mc->len - end_len, MC_END)) {
		thread_add_read_sands(thread->master, mc_read_thread, checker, thread->u.f.fd, &thread->sands, THREAD_DESTROY_CLOSE_FD);
		return;
	}

	error = mc_check_reply(mc);
done:
	thread_close_fd(thread);
	mc_finish(thread, error);
}

static void
mc_request_thread(thread_ref_t thread)
{
	checker_t *checker = THREAD_ARG(thread);
	const size_t len = strlen(MC_REQUEST);
	enum connect_result status;

	status = tcp_socket_state(thread, mc_request_thread, 0);
	if (status == connect_in_progress)
		return;
	if (status != connect_success) {
		mc_finish(thread, "cannot connect");
		return;
	}

	if (send(thread->u.f.fd, MC_REQUEST, len, MSG_NOSIGNAL) != (ssize_t)len) {
		thread_close_fd(thread);
		mc_finish(thread, "cannot send request");
		return;
	}

	thread_add_read(thread->master, mc_read_thread, checker, thread->u.f.fd, checker->co->connection_to, THREAD_DESTROY_CLOSE_FD);
	thread_del_write(thread);
}

static void
mc_connect_thread(thread_ref_t thread)
{
	checker_t *checker = THREAD_ARG(thread);
	enum connect_result status;
	int fd;

	if (!checker->enabled)
		goto later;

	fd = socket(checker->co->dst.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP);
	if (fd == -1) {
		log_message(LOG_INFO, "MEMCACHED_CHECK cannot create socket - %s", strerror(errno));
		goto later;
	}

	status = tcp_bind_connect(fd, checker->co);
	if (!tcp_connection_state(fd, status, thread, mc_request_thread, checker->co->connection_to, 0))
		return;

	close(fd);
	if (status == connect_fail) {
		mc_finish(thread, "unreachable");
		return;
	}

later:
	thread_add_timer(thread->master, mc_connect_thread, checker, checker->delay_loop);
}
