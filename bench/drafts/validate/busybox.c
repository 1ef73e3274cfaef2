/* vi: set sw=4 ts=4: */
/*
 * Mini logrotate implementation for busybox
 *
 * Licensed under GPLv2 or later, see file LICENSE in this source tree.
 */
//config:config LOGROTATE
//config:	bool "logrotate (2 kb)"
//config:	default y
//config:	help
//config:	Rotate log files which have grown too big.

//applet:IF_LOGROTATE(APPLET(logrotate, BB_DIR_USR_SBIN, BB_SUID_DROP))

//kbuild:lib-$(CONFIG_LOGROTATE) += logrotate.o

//usage:#define logrotate_trivial_usage
//usage:       "[-fv] [-c FILE] [-d DIR]"
//usage:#define logrotate_full_usage "\n\n"
//usage:       "Rotate logs. Config lines: LOG SIZE KEEP [copy,gzip|- [PIDFILE [SIG]]]\n"
//usage:     "\n	-f	Rotate regardless of size"
//usage:     "\n	-v	Verbose"
//usage:     "\n	-c FILE	Config file (default /etc/logrotate.conf)"
//usage:     "\n	-d DIR	Also read DIR/*.conf"

#include "libbb.h"

#define MAX_KEEP 99

enum {
	OPT_f = (1 << 0),
	OPT_v = (1 << 1),
};
enum {
	FLAG_COPY = (1 << 0),
	FLAG_GZIP = (1 << 1),
};

struct rule {
	char *path;
	char *pidfile; /* NULL: nobody to signal */
	off_t max_size;
	unsigned keep;
	unsigned flags;
	int signo;
};

static void free_rule(void *data)
{
	struct rule *r = data;

	free(r->path);
	free(r->pidfile);
	free(r);
}

static unsigned parse_flags(char *str)
{
	unsigned flags = 0;
	char *word;

	if (!str || LONE_DASH(str))
		return 0;
	while ((word = strsep(&str, ",")) != NULL) {
		int idx = index_in_strings("copy\0""gzip\0", word);
		if (idx < 0)
			bb_error_msg_and_die("unknown flag '%s'", word);
		flags |= 1 << idx;
	}
	return flags;
}

static void read_config(llist_t **rules, const char *filename)
{
	char *tok[6];
	parser_t *parser = config_open2(filename, xfopen_for_read);

	while (config_read(parser, tok, 6, 3, "# \t", PARSE_NORMAL)) {
		struct rule *r = xzalloc(sizeof(*r));

		r->path = xstrdup(tok[0]);
		r->max_size = xatoull_range_sfx(tok[1], 1, OFF_T_MAX, bkm_suffixes);
		r->keep = xatou_range(tok[2], 1, MAX_KEEP);
		r->flags = parse_flags(tok[3]);
		r->pidfile = xstrdup(tok[4]);
		r->signo = tok[5] ? get_signum(tok[5]) : SIGHUP;
		if (r->signo < 0)
			bb_error_msg_and_die("%s:%d: bad signal '%s'", filename, parser->lineno, tok[5]);
		llist_add_to_end(rules, r);
	}
	config_close(parser);
}

static void read_config_dir(llist_t **rules, const char *dirpath)
{
	struct dirent *de;
	DIR *dir = warn_opendir(dirpath);

	if (!dir)
		return;
	while ((de = readdir(dir)) != NULL) {
		char *name;
		const char *ext = strrchr(de->d_name, '.');

		if (!ext || strcmp(ext, ".conf") != 0)
			continue;
		name = concat_path_file(dirpath, de->d_name);
		read_config(rules, name);
		free(name);
	}
	closedir(dir);
}

/* LOG.1 becomes LOG.2 and so on; the oldest is overwritten */
static int shift_old_logs(const struct rule *r)
{
	const char *sfx = (r->flags & FLAG_GZIP) ? ".gz" : "";
	unsigned i;
	int err = 0;

	for (i = r->keep; i > 1 && !err; i--) {
		char *from = xasprintf("%s.%u%s", r->path, i - 1, sfx);
		char *to = xasprintf("%s.%u%s", r->path, i, sfx);

		if (rename(from, to) != 0 && errno != ENOENT) {
			bb_perror_msg("can't rename '%s'", from);
			err = -1;
		}
		free(from);
		free(to);
	}
	return err;
}

static int copy_and_truncate(const char *path, const char *saved, mode_t mode)
{
	int src, dst;
	int err = -1;

	src = open_or_warn(path, O_RDWR);
	if (src < 0)
		return err;
	dst = open3_or_warn(saved, O_WRONLY | O_CREAT | O_TRUNC, mode);
	if (dst < 0)
		goto ret;
	if (bb_copyfd_eof(src, dst) >= 0) {
		err = (fsync(dst) != 0 || ftruncate(src, 0) != 0) ? -1 : 0;
		if (err)
			bb_simple_perror_msg(path);
	}
	close(dst);
 ret:
	close(src);
	return err;
}

static int move_and_create(const char *path, const char *saved, const struct stat *st)
{
	int fd, err;

	if (rename_or_warn(path, saved) != 0)
		return -1;
	fd = open3_or_warn(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	if (fd < 0)
		return -1;
	err = fchown(fd, st->st_uid, st->st_gid);
	if (!err)
		err = fchmod(fd, st->st_mode & 0777);
	if (err)
		bb_perror_msg("can't set owner and mode of '%s'", path);
	close(fd);
	return err;
}

static int signal_daemon(const struct rule *r)
{
	char buf[sizeof(int)*3 + 2];
	ssize_t len;
	pid_t pid;

	len = open_read_close(r->pidfile, buf, sizeof(buf) - 1);
	if (len < 0) {
		bb_perror_msg("can't read '%s'", r->pidfile);
		return -1;
	}
	buf[len] = '\0';
	trim(buf);
	pid = bb_strtoi(buf, NULL, 10);
	if (errno || pid <= 0) {
		bb_error_msg("bad pid in '%s'", r->pidfile);
		return -1;
	}
	if (kill(pid, r->signo) != 0) {
		bb_perror_msg("can't signal pid %u", (unsigned)pid);
		return -1;
	}
	return 0;
}

static int rotate(const struct rule *r)
{
	struct stat st;
	char *saved;
	int err;

	if (lstat(r->path, &st) != 0) {
		if (errno == ENOENT)
			return 0;
		bb_simple_perror_msg(r->path);
		return -1;
	}
	if (!S_ISREG(st.st_mode)) {
		bb_error_msg("'%s' is not a regular file", r->path);
		return -1;
	}
	if (st.st_size < r->max_size && !(option_mask32 & OPT_f))
		return 0;
	if (option_mask32 & OPT_v)
		printf("rotating %s (%"OFF_FMT"u bytes)\n", r->path, st.st_size);
	if (shift_old_logs(r) != 0)
		return -1;

	saved = xasprintf("%s.1", r->path);
	if (r->flags & FLAG_COPY)
		err = copy_and_truncate(r->path, saved, st.st_mode & 0777);
	else
		err = move_and_create(r->path, saved, &st);
	if (!err && r->pidfile)
		err = signal_daemon(r);
	if (!err && (r->flags & FLAG_GZIP)) {
		char *args[] = { (char*)"gzip", (char*)"-f", (char*)"--", saved, NULL };

		err = spawn_and_wait(args);
		if (err != 0)
			bb_error_msg("can't compress '%s'", saved);
	}
	free(saved);
	return err;
}

int logrotate_main(int argc, char **argv) MAIN_EXTERNALLY_VISIBLE;
int logrotate_main(int argc UNUSED_PARAM, char **argv)
{
	const char *conf = "/etc/logrotate.conf";
	const char *confdir = NULL;
	llist_t *rules = NULL;
	llist_t *l;
	int exitcode = EXIT_SUCCESS;

	getopt32(argv, "^" "fvc:d:" "\0" "=0", &conf, &confdir);
	read_config(&rules, conf);
	if (confdir)
		read_config_dir(&rules, confdir);

	for (l = rules; l; l = l->link) {
		if (rotate((struct rule *)l->data) != 0)
			exitcode = EXIT_FAILURE;
	}
	if (ENABLE_FEATURE_CLEAN_UP)
		llist_free(rules, free_rule);
	fflush_stdout_and_exit(exitcode);
}
