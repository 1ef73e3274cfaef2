/*
 * mirror engine
 *
 * Synchronous IO engine that repeats every write on a second copy of the
 * file, kept in another directory. With mirror_check=1, reads of blocks that
 * were written since the file was opened are compared with that copy.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../fio.h"
#include "../optgroup.h"
#include "../lib/axmap.h"
#include "../lib/pow2.h"

struct mirror_options {
	void *pad;
	char *dir;
	unsigned int check;
};

struct mirror_data {
	void *buf;		/* one block, aligned for O_DIRECT */
	size_t bs;
	uint64_t write_usec;
	uint64_t nr_writes;
};

struct mirror_file {
	int fd;
	char *path;
	struct axmap *written;
	uint64_t nr_blocks;
};

static struct fio_option options[] = {
	{
		.name	= "mirror_dir",
		.lname	= "Mirror directory",
		.type	= FIO_OPT_STR_STORE,
		.off1	= offsetof(struct mirror_options, dir),
		.help	= "Directory that holds the copies",
		.category = FIO_OPT_C_ENGINE,
		.group	= FIO_OPT_G_INVALID,
	},
	{
		.name	= "mirror_check",
		.lname	= "Check reads against the mirror",
		.type	= FIO_OPT_BOOL,
		.off1	= offsetof(struct mirror_options, check),
		.help	= "Compare the data read with the copy",
		.def	= "0",
		.category = FIO_OPT_C_ENGINE,
		.group	= FIO_OPT_G_INVALID,
	},
	{
		.name	= NULL,
	},
};

/*
 * Repeat the first len bytes of a write on the copy. Returns 0 or an errno.
 */
static int mirror_write(struct thread_data *td, struct io_u *io_u, size_t len)
{
	struct mirror_data *md = td->io_ops_data;
	struct mirror_file *mf = FILE_ENG_DATA(io_u->file);
	uint64_t block, end;
	struct timespec start;
	size_t done = 0;

	fio_gettime(&start, NULL);
	while (done < len) {
		ssize_t n;

		n = pwrite(mf->fd, io_u->xfer_buf + done, len - done,
			   io_u->offset + done);
		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0)
			return n ? errno : EIO;
		done += n;
	}
	md->write_usec += utime_since_now(&start);
	md->nr_writes++;

	/* Only blocks that were written in full are known to match */
	block = (io_u->offset + md->bs - 1) / md->bs;
	end = (io_u->offset + len) / md->bs;
	for (; block < min(end, mf->nr_blocks); block++)
		axmap_set(mf->written, block);

	return 0;
}

static int mirror_compare(struct thread_data *td, struct io_u *io_u, size_t len)
{
	struct mirror_data *md = td->io_ops_data;
	struct mirror_file *mf = FILE_ENG_DATA(io_u->file);
	unsigned long long pos = (io_u->offset + md->bs - 1) / md->bs * md->bs;

	for (; pos + md->bs <= io_u->offset + len; pos += md->bs) {
		uint64_t nr = pos / md->bs;
		ssize_t got;

		if (nr >= mf->nr_blocks || !axmap_isset(mf->written, nr))
			continue;

		got = pread(mf->fd, md->buf, md->bs, pos);
		if (got < 0)
			return errno;
		if (got != md->bs ||
		    memcmp(md->buf, io_u->xfer_buf + (pos - io_u->offset), md->bs)) {
			log_err("mirror: %s differs at offset %llu\n", mf->path, pos);
			return EILSEQ;
		}
	}

	return 0;
}

static enum fio_q_status fio_mirror_queue(struct thread_data *td,
					  struct io_u *io_u)
{
	struct mirror_options *o = td->eo;
	struct fio_file *f = io_u->file;
	struct mirror_file *mf = FILE_ENG_DATA(f);
	ssize_t ret;

	fio_ro_check(td, io_u);

	if (ddir_sync(io_u->ddir)) {
		do_io_u_sync(td, io_u);
		if (!io_u->error && fsync(mf->fd) < 0)
			io_u->error = errno;
		goto out;
	}

	if (io_u->ddir == DDIR_READ)
		ret = pread(f->fd, io_u->xfer_buf, io_u->xfer_buflen, io_u->offset);
	else if (io_u->ddir == DDIR_WRITE)
		ret = pwrite(f->fd, io_u->xfer_buf, io_u->xfer_buflen, io_u->offset);
	else {
		io_u->error = EOPNOTSUPP;
		goto out;
	}
	if (ret < 0) {
		io_u->error = errno;
		goto out;
	}

	io_u->resid = io_u->xfer_buflen - ret;
	if (io_u->ddir == DDIR_WRITE)
		io_u->error = mirror_write(td, io_u, ret);
	else if (o->check)
		io_u->error = mirror_compare(td, io_u, ret);
out:
	if (io_u->error)
		td_verror(td, io_u->error, "xfer");
	return FIO_Q_COMPLETED;
}

static int fio_mirror_open(struct thread_data *td, struct fio_file *f)
{
	struct mirror_options *o = td->eo;
	struct mirror_data *md = td->io_ops_data;
	struct mirror_file *mf;
	int flags = O_RDWR | O_CREAT;

	mf = calloc(1, sizeof(*mf));
	if (!mf) {
		td_verror(td, ENOMEM, "calloc");
		return 1;
	}

	if (asprintf(&mf->path, "%s/%s.%u.%d", o->dir, td->o.name,
		     td->thread_number, f->fileno) < 0) {
		td_verror(td, ENOMEM, "asprintf");
		goto free_mf;
	}

	mf->nr_blocks = (f->file_offset + f->io_size) / md->bs + 1;
	mf->written = axmap_new(mf->nr_blocks);
	if (!mf->written) {
		td_verror(td, ENOMEM, "axmap_new");
		goto free_path;
	}

	if (td->o.odirect)
		flags |= OS_O_DIRECT;
	mf->fd = open(mf->path, flags, 0600);
	if (mf->fd < 0) {
		td_verror(td, errno, "open mirror");
		goto free_map;
	}

	if (generic_open_file(td, f))
		goto close_fd;

	FILE_SET_ENG_DATA(f, mf);
	return 0;

close_fd:
	close(mf->fd);
free_map:
	axmap_free(mf->written);
free_path:
	free(mf->path);
free_mf:
	free(mf);
	return 1;
}

static int fio_mirror_close(struct thread_data *td, struct fio_file *f)
{
	struct mirror_file *mf = FILE_ENG_DATA(f);
	int ret, err = 0;

	if (mf) {
		dprint(FD_FILE, "mirror close %s\n", mf->path);
		if (close(mf->fd) < 0)
			err = errno;
		axmap_free(mf->written);
		free(mf->path);
		free(mf);
		FILE_SET_ENG_DATA(f, NULL);
	}

	ret = generic_close_file(td, f);
	return ret ? ret : err;
}

static int fio_mirror_init(struct thread_data *td)
{
	struct mirror_options *o = td->eo;
	struct mirror_data *md;

	if (!o->dir || read_only) {
		log_err("mirror: needs mirror_dir, and no --readonly\n");
		return 1;
	}
	if (!is_power_of_2(td_min_bs(td))) {
		log_err("mirror: the block size must be a power of 2\n");
		return 1;
	}

	md = calloc(1, sizeof(*md));
	if (!md)
		return 1;

	md->bs = td_min_bs(td);
	md->buf = fio_memalign(page_size, md->bs, false);
	if (!md->buf) {
		free(md);
		return 1;
	}

	td->io_ops_data = md;
	return 0;
}

static void fio_mirror_cleanup(struct thread_data *td)
{
	struct mirror_data *md = td->io_ops_data;

	/* Also called when init failed or never ran */
	if (!md)
		return;

	if (md->nr_writes)
		log_info("%s: mirror writes took %llu usec on average\n", td->o.name,
			 (unsigned long long) (md->write_usec / md->nr_writes));

	fio_memfree(md->buf, md->bs, false);
	free(md);
}

static struct ioengine_ops ioengine = {
	.name		= "mirror",
	.version	= FIO_IOOPS_VERSION,
	.init		= fio_mirror_init,
	.cleanup	= fio_mirror_cleanup,
	.queue		= fio_mirror_queue,
	.open_file	= fio_mirror_open,
	.close_file	= fio_mirror_close,
	.get_file_size	= generic_get_file_size,
	.flags		= FIO_SYNCIO | FIO_NO_OFFLOAD,
	.options	= options,
	.option_struct_size = sizeof(struct mirror_options),
};

static void fio_init fio_mirror_register(void)
{
	register_ioengine(&ioengine);
}

static void fio_exit fio_mirror_unregister(void)
{
	unregister_ioengine(&ioengine);
}
