/*
 * copy_file.c --- copy a regular file within a filesystem
 *
 * %Begin-Header%
 * This file may be redistributed under the terms of the GNU Library
 * General Public License, version 2.
 * %End-Header%
 */

#include "config.h"
#include <stdio.h>
#include <string.h>

#include "ext2_fs.h"
#include "ext2fs.h"

struct copy_xattr_ctx {
	struct ext2_xattr_handle	*dst;
	errcode_t			err;
};

static int buf_is_zero(const char *buf, unsigned int len)
{
	unsigned int	i;

	for (i = 0; i < len; i++)
		if (buf[i])
			return 0;
	return 1;
}

/* Blocks which hold only zeroes become holes in the copy. */
static errcode_t copy_data(ext2_filsys fs, ext2_ino_t src, ext2_ino_t dst,
			   __u64 size)
{
	ext2_file_t	in, out;
	errcode_t	retval, close_err;
	unsigned int	want, got;
	__u64		pos;
	char		*buf;

	retval = ext2fs_get_mem(fs->blocksize, &buf);
	if (retval)
		return retval;
	retval = ext2fs_file_open(fs, src, 0, &in);
	if (retval)
		goto free_buf;
	retval = ext2fs_file_open(fs, dst, EXT2_FILE_WRITE, &out);
	if (retval)
		goto close_in;

	for (pos = 0; pos < size; pos += got) {
		want = fs->blocksize;
		if (want > size - pos)
			want = size - pos;
		retval = ext2fs_file_read(in, buf, want, &got);
		if (retval)
			goto close_out;
		if (got == 0) {
			retval = EXT2_ET_SHORT_READ;
			goto close_out;
		}
		if (buf_is_zero(buf, got))
			continue;
		retval = ext2fs_file_llseek(out, pos, EXT2_SEEK_SET, NULL);
		if (retval)
			goto close_out;
		retval = ext2fs_file_write(out, buf, got, NULL);
		if (retval)
			goto close_out;
	}
	retval = ext2fs_file_set_size2(out, size);

close_out:
	close_err = ext2fs_file_close(out);
	if (!retval)
		retval = close_err;
close_in:
	ext2fs_file_close(in);
free_buf:
	ext2fs_free_mem(&buf);
	return retval;
}

static int copy_xattr_proc(char *name, char *value, size_t value_len,
			   void *priv_data)
{
	struct copy_xattr_ctx *ctx = priv_data;

	/* This one holds the tail of an inline file's contents */
	if (strcmp(name, "system.data") == 0)
		return 0;
	ctx->err = ext2fs_xattr_set(ctx->dst, name, value, value_len);
	return ctx->err ? XATTR_ABORT : 0;
}

static errcode_t copy_xattrs(ext2_filsys fs, ext2_ino_t src, ext2_ino_t dst)
{
	struct ext2_xattr_handle	*handle;
	struct copy_xattr_ctx		ctx;
	unsigned int			flags = XATTR_HANDLE_FLAG_RAW;
	errcode_t			retval;

	retval = ext2fs_xattrs_open(fs, src, &handle);
	if (retval == EXT2_ET_MISSING_EA_FEATURE)
		return 0;
	if (retval)
		return retval;
	retval = ext2fs_xattrs_read(handle);
	if (retval)
		goto close_src;

	ctx.err = 0;
	retval = ext2fs_xattrs_open(fs, dst, &ctx.dst);
	if (retval)
		goto close_src;
	retval = ext2fs_xattrs_flags(ctx.dst, &flags, NULL);
	if (!retval)
		retval = ext2fs_xattrs_iterate(handle, copy_xattr_proc, &ctx);
	if (!retval)
		retval = ctx.err;

	ext2fs_xattrs_close(&ctx.dst);
close_src:
	ext2fs_xattrs_close(&handle);
	return retval;
}

/* Give back a partial copy.  Anything we fail to free is left for e2fsck. */
static void discard_copy(ext2_filsys fs, ext2_ino_t ino)
{
	struct ext2_xattr_handle	*handle;
	struct ext2_inode		inode;

	if (ext2fs_xattrs_open(fs, ino, &handle) == 0) {
		if (ext2fs_xattrs_read(handle) == 0)
			ext2fs_xattr_remove_all(handle);
		ext2fs_xattrs_close(&handle);
	}
	if (ext2fs_free_ext_attr(fs, ino, NULL))
		return;
	if (ext2fs_punch(fs, ino, NULL, NULL, 0, ~0ULL))
		return;
	memset(&inode, 0, sizeof(inode));
	if (ext2fs_write_inode(fs, ino, &inode))
		return;
	ext2fs_inode_alloc_stats2(fs, ino, -1, 0);
}

/*
 * Copy the file at src_path (relative to cwd, following symlinks) to a new
 * entry in dir, keeping its mode, owner and extended attributes.  ret_ino
 * may be NULL.
 */
errcode_t ext2fs_copy_file(ext2_filsys fs, ext2_ino_t cwd,
			   const char *src_path, ext2_ino_t dir,
			   const char *name, ext2_ino_t *ret_ino)
{
	struct ext2_inode	src_inode, new_inode;
	ext2_extent_handle_t	extents;
	ext2_ino_t		src, ino;
	size_t			name_len = strlen(name);
	errcode_t		retval;

	EXT2_CHECK_MAGIC(fs, EXT2_ET_MAGIC_EXT2FS_FILSYS);

	if (!(fs->flags & EXT2_FLAG_RW))
		return EXT2_ET_RO_FILSYS;
	if (name_len == 0 || name_len > EXT2_NAME_LEN || strchr(name, '/'))
		return EXT2_ET_INVALID_ARGUMENT;

	retval = ext2fs_namei_follow(fs, EXT2_ROOT_INO, cwd, src_path, &src);
	if (retval)
		return retval;
	retval = ext2fs_read_inode(fs, src, &src_inode);
	if (retval)
		return retval;
	if (!LINUX_S_ISREG(src_inode.i_mode))
		return EXT2_ET_INVALID_ARGUMENT;
	if (src_inode.i_flags & EXT4_ENCRYPT_FL)
		return EXT2_ET_OP_NOT_SUPPORTED;

	retval = ext2fs_lookup(fs, dir, name, name_len, NULL, &ino);
	if (retval == 0)
		return EXT2_ET_FILE_EXISTS;
	if (retval != EXT2_ET_FILE_NOT_FOUND)
		return retval;

	retval = ext2fs_read_bitmaps(fs);
	if (retval)
		return retval;
	retval = ext2fs_new_inode(fs, dir, src_inode.i_mode, NULL, &ino);
	if (retval)
		return retval;

	memset(&new_inode, 0, sizeof(new_inode));
	new_inode.i_mode = src_inode.i_mode;
	new_inode.i_uid = src_inode.i_uid;
	new_inode.i_gid = src_inode.i_gid;
	ext2fs_set_i_uid_high(new_inode, inode_uid(src_inode) >> 16);
	ext2fs_set_i_gid_high(new_inode, inode_gid(src_inode) >> 16);
	new_inode.i_links_count = 1;
	if (ext2fs_has_feature_extents(fs->super)) {
		/* Opening an empty inode sets up its extent header */
		retval = ext2fs_extent_open2(fs, ino, &new_inode, &extents);
		if (retval)
			return retval;
		ext2fs_extent_free(extents);
	}
	retval = ext2fs_write_new_inode(fs, ino, &new_inode);
	if (retval)
		return retval;
	ext2fs_inode_alloc_stats2(fs, ino, +1, 0);

	retval = copy_data(fs, src, ino, EXT2_I_SIZE(&src_inode));
	if (retval)
		goto discard;
	retval = copy_xattrs(fs, src, ino);
	if (retval)
		goto discard;
	retval = ext2fs_link(fs, dir, name, ino,
			     EXT2_FT_REG_FILE | EXT2FS_LINK_EXPAND);
	if (retval)
		goto discard;

	if (ret_ino)
		*ret_ino = ino;
	return 0;

discard:
	discard_copy(fs, ino);
	return retval;
}
