/*
 * Copy %config files to %{__transaction_confbackup_dir}/<tid>/ before a
 * transaction replaces or removes them, and write an index of the copies.
 */
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rpm/argv.h>
#include <rpm/rpmcrypto.h>
#include <rpm/rpmfileutil.h>
#include <rpm/rpmlog.h>
#include <rpm/rpmmacro.h>
#include <rpm/rpmstring.h>
#include <rpm/rpmts.h>
#include <rpm/rpmplugin.h>

struct backup {
    char *basedir;
    char *tsdir;	/* NULL unless this transaction is backed up */
    ARGV_t excludes;	/* glob patterns */
    ARGV_t index;	/* "<sha256>  <path>" for each copy */
};

static rpmRC confbackup_init(rpmPlugin plugin, rpmts ts)
{
    struct backup *bk;
    char *patterns;
    char *dir = rpmExpand("%{?__transaction_confbackup_dir}", NULL);

    if (*dir != '/') {
	rpmlog(RPMLOG_DEBUG, "confbackup: no usable directory: '%s'\n", dir);
	free(dir);
	dir = NULL;
    }

    bk = xcalloc(1, sizeof(*bk));
    bk->basedir = dir;

    patterns = rpmExpand("%{?__transaction_confbackup_exclude}", NULL);
    argvSplit(&bk->excludes, patterns, ":");
    free(patterns);

    rpmPluginSetData(plugin, bk);
    return RPMRC_OK;
}

static void confbackup_cleanup(rpmPlugin plugin)
{
    struct backup *bk = rpmPluginGetData(plugin);

    argvFree(bk->excludes);
    argvFree(bk->index);
    free(bk->tsdir);
    free(bk->basedir);
    free(bk);
}

static int isExcluded(const struct backup *bk, const char *fn)
{
    for (ARGV_const_t pat = bk->excludes; pat && *pat; pat++) {
	if (fnmatch(*pat, fn, 0) == 0)
	    return 1;
    }
    return 0;
}

static int makeParent(const char *path)
{
    char *dir = xstrdup(path);
    char *slash = strrchr(dir, '/');
    int rc = 0;

    if (slash && slash != dir) {
	*slash = '\0';
	rc = rpmioMkpath(dir, 0700, -1, -1);
    }
    free(dir);
    return rc;
}

/* Copy src to dst. Returns the malloced hex digest, or NULL on failure. */
static char *copyFile(const char *src, const char *dst)
{
    char buf[BUFSIZ];
    char *digest = NULL;
    DIGEST_CTX ctx = NULL;
    FD_t out = NULL;
    ssize_t nb;
    int ok = 0;
    FD_t in = Fopen(src, "r.ufdio");

    if (in == NULL || Ferror(in)) {
	rpmlog(RPMLOG_ERR, _("cannot open %s: %s\n"), src, Fstrerror(in));
	goto exit;
    }

    out = Fopen(dst, "w.ufdio");
    if (out == NULL || Ferror(out)) {
	rpmlog(RPMLOG_ERR, _("cannot create %s: %s\n"), dst, Fstrerror(out));
	goto exit;
    }

    ctx = rpmDigestInit(RPM_HASH_SHA256, RPMDIGEST_NONE);
    while ((nb = Fread(buf, 1, sizeof(buf), in)) > 0) {
	if (Fwrite(buf, 1, nb, out) != nb)
	    goto exit;
	rpmDigestUpdate(ctx, buf, nb);
    }
    ok = (nb == 0);

exit:
    if (ctx)
	rpmDigestFinal(ctx, (void **)&digest, NULL, 1);
    if (in)
	Fclose(in);
    if (out && Fclose(out))
	ok = 0;
    if (!ok) {
	unlink(dst);
	digest = _free(digest);
    }
    return digest;
}

static int writeIndex(struct backup *bk)
{
    char *fn = rstrscat(NULL, bk->tsdir, "/SHA256SUMS", NULL);
    int count = argvCount(bk->index);
    int rc = -1;
    FILE *f = fopen(fn, "w");

    if (f == NULL) {
	rpmlog(RPMLOG_WARNING, _("cannot write %s: %s\n"), fn, strerror(errno));
	goto done;
    }

    for (int i = 0; i < count; i++)
	fprintf(f, "%s\n", bk->index[i]);

    rc = ferror(f) ? -1 : 0;
    if (fclose(f))
	rc = -1;
    if (rc == 0)
	rpmlog(RPMLOG_INFO, _("%d config files listed in %s\n"), count, fn);

done:
    free(fn);
    return rc;
}

static rpmRC confbackup_tsm_pre(rpmPlugin plugin, rpmts ts)
{
    struct backup *bk = rpmPluginGetData(plugin);
    const char *root = rpmtsRootDir(ts);

    if (bk->basedir == NULL)
	return RPMRC_OK;
    if (rpmtsFlags(ts) & (RPMTRANS_FLAG_TEST | RPMTRANS_FLAG_JUSTDB))
	return RPMRC_OK;
    if (root && !rstreq(root, "/"))
	return RPMRC_OK;

    rasprintf(&bk->tsdir, "%s/%08x", bk->basedir, rpmtsGetTid(ts));
    return RPMRC_OK;
}

static rpmRC confbackup_tsm_post(rpmPlugin plugin, rpmts ts, int res)
{
    struct backup *bk = rpmPluginGetData(plugin);
    rpmRC rc = RPMRC_OK;

    if (bk->index && writeIndex(bk))
	rc = RPMRC_FAIL;

    /* The same set may be run again */
    bk->index = argvFree(bk->index);
    bk->tsdir = _free(bk->tsdir);
    return rc;
}

static rpmRC confbackup_fsm_file_pre(rpmPlugin plugin, rpmfi fi,
				     const char *path, mode_t file_mode,
				     rpmFsmOp op)
{
    struct backup *bk = rpmPluginGetData(plugin);
    rpmFileAction action = XFO_ACTION(op);
    rpmRC rc = RPMRC_FAIL;
    char *dest = NULL;
    char *digest = NULL;
    char *line = NULL;
    const char *fn;
    struct stat sb;

    if (bk->tsdir == NULL || (op & FAF_UNOWNED))
	return RPMRC_OK;
    if (XFA_SKIPPING(action) || action == FA_TOUCH)
	return RPMRC_OK;
    if (!(rpmfiFFlags(fi) & RPMFILE_CONFIG))
	return RPMRC_OK;

    /* On install, path is the temporary name of the new file */
    fn = rpmfiFN(fi);
    if (isExcluded(bk, fn) || lstat(fn, &sb) || !S_ISREG(sb.st_mode))
	return RPMRC_OK;

    dest = rstrscat(NULL, bk->tsdir, "/files", fn, NULL);
    if (access(dest, F_OK) == 0) {
	/* Shared between packages, and the first copy is the original */
	rc = RPMRC_OK;
	goto exit;
    }

    if (makeParent(dest)) {
	rpmlog(RPMLOG_ERR, _("cannot create the directory of %s\n"), dest);
	goto exit;
    }

    digest = copyFile(fn, dest);
    if (digest == NULL) {
	rpmlog(RPMLOG_ERR, _("backup of %s failed\n"), fn);
	goto exit;
    }

    rasprintf(&line, "%s  files%s", digest, fn);
    argvAdd(&bk->index, line);
    rc = RPMRC_OK;

exit:
    free(line);
    free(digest);
    free(dest);
    return rc;
}

struct rpmPluginHooks_s confbackup_hooks = {
    .init = confbackup_init,
    .cleanup = confbackup_cleanup,
    .tsm_pre = confbackup_tsm_pre,
    .tsm_post = confbackup_tsm_post,
    .fsm_file_pre = confbackup_fsm_file_pre,
};
