/*-
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * The "manifest" format: one line of text per entry, giving its metadata
 * and the CRC32 of its contents, and a closing line with the totals.
 */

#include "archive_platform.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "archive.h"
#include "archive_entry.h"
#include "archive_entry_locale.h"
#include "archive_private.h"
#include "archive_string.h"
#include "archive_write_private.h"
#include "archive_write_set_format_private.h"

#define	ARCHIVE_FORMAT_MANIFEST	0x110000

struct manifest {
	struct archive_entry	*entry;
	struct archive_string	 line;
	struct archive_string_conv *sconv;
	char			*comment;
	int64_t			 remaining;
	int64_t			 total_bytes;
	unsigned long		 crc;
	unsigned int		 entries;
	int			 with_xattrs;
};

/* Append len bytes, writing anything but plain ASCII as \ooo. */
static void
manifest_escape(struct archive_string *out, const void *data, size_t len)
{
	const unsigned char *p = data;
	char octal[5];
	size_t i;

	for (i = 0; i < len; i++) {
		if (p[i] <= ' ' || p[i] > '~' || p[i] == '\\') {
			snprintf(octal, sizeof(octal), "\\%03o", p[i]);
			archive_strcat(out, octal);
		} else
			archive_strappend_char(out, (char)p[i]);
	}
}

static int
manifest_options(struct archive_write *a, const char *key, const char *val)
{
	struct manifest *m = a->format_data;

	if (strcmp(key, "xattrs") == 0) {
		m->with_xattrs = (val != NULL);
		return (ARCHIVE_OK);
	}
	if (strcmp(key, "comment") == 0) {
		free(m->comment);
		m->comment = NULL;
		if (val != NULL && (m->comment = strdup(val)) == NULL) {
			archive_set_error(&a->archive, ENOMEM,
			    "Can't allocate manifest comment");
			return (ARCHIVE_FATAL);
		}
		return (ARCHIVE_OK);
	}
	if (strcmp(key, "hdrcharset") == 0) {
		if (val == NULL || val[0] == '\0') {
			archive_set_error(&a->archive, ARCHIVE_ERRNO_MISC,
			    "hdrcharset option needs a character-set name");
			return (ARCHIVE_FAILED);
		}
		m->sconv = archive_string_conversion_to_charset(&a->archive,
		    val, 0);
		return (m->sconv != NULL ? ARCHIVE_OK : ARCHIVE_FATAL);
	}
	/* Tell the options supervisor that this one is not ours. */
	return (ARCHIVE_WARN);
}

static int
manifest_header(struct archive_write *a, struct archive_entry *entry)
{
	struct manifest *m = a->format_data;
	const char *path, *target;
	size_t path_len;
	int ret = ARCHIVE_OK;

	if (archive_entry_filetype(entry) == AE_IFSOCK) {
		__archive_write_entry_filetype_unsupported(&a->archive, entry,
		    "manifest");
		return (ARCHIVE_FAILED);
	}
	if (archive_entry_pathname_l(entry, &path, &path_len, m->sconv) != 0) {
		if (errno == ENOMEM)
			goto nomem;
		archive_set_error(&a->archive, ARCHIVE_ERRNO_FILE_FORMAT,
		    "Can't translate pathname to %s", m->sconv == NULL ?
		    "the current locale" :
		    archive_string_conversion_charset_name(m->sconv));
		ret = ARCHIVE_WARN;
	}
	if (path == NULL || path_len == 0) {
		archive_set_error(&a->archive, ARCHIVE_ERRNO_MISC,
		    "Can't record an entry without a pathname");
		return (ARCHIVE_FAILED);
	}

	/* The caller may reuse its entry before we finish the line. */
	m->entry = archive_entry_clone(entry);
	if (m->entry == NULL)
		goto nomem;

	archive_string_empty(&m->line);
	manifest_escape(&m->line, path, path_len);
	archive_string_sprintf(&m->line, " mode=%o uid=%jd gid=%jd",
	    (unsigned int)archive_entry_perm(entry),
	    (intmax_t)archive_entry_uid(entry),
	    (intmax_t)archive_entry_gid(entry));
	if ((target = archive_entry_symlink(entry)) != NULL) {
		archive_strcat(&m->line, " link=");
		manifest_escape(&m->line, target, strlen(target));
	}

	m->crc = 0;
	m->remaining = 0;
	if (archive_entry_filetype(entry) == AE_IFREG)
		m->remaining = archive_entry_size(entry);
	return (ret);
nomem:
	archive_set_error(&a->archive, ENOMEM, "Can't allocate entry data");
	return (ARCHIVE_FATAL);
}

static ssize_t
manifest_data(struct archive_write *a, const void *buff, size_t s)
{
	struct manifest *m = a->format_data;

	if ((int64_t)s > m->remaining)
		s = (size_t)m->remaining;
	if (s > 0)
		m->crc = __archive_crc32(m->crc, buff, s);
	m->remaining -= s;
	m->total_bytes += s;
	return ((ssize_t)s);
}

static int
manifest_finish_entry(struct archive_write *a)
{
	struct manifest *m = a->format_data;
	const char *name;
	const void *value;
	char hex[9];
	size_t size;

	if (m->entry == NULL)
		return (ARCHIVE_OK);

	/* Contents that the client left out count as zeros. */
	while (m->remaining > 0)
		manifest_data(a, a->nulls, a->null_length);

	if (archive_entry_filetype(m->entry) == AE_IFREG) {
		snprintf(hex, sizeof(hex), "%08lx", m->crc);
		archive_string_sprintf(&m->line, " size=%jd crc32=%s",
		    (intmax_t)archive_entry_size(m->entry), hex);
	}
	archive_entry_xattr_reset(m->entry);
	while (m->with_xattrs && archive_entry_xattr_next(m->entry,
	    &name, &value, &size) == ARCHIVE_OK) {
		archive_strcat(&m->line, " xattr.");
		manifest_escape(&m->line, name, strlen(name));
		archive_strappend_char(&m->line, '=');
		manifest_escape(&m->line, value, size);
	}
	archive_strappend_char(&m->line, '\n');

	archive_entry_free(m->entry);
	m->entry = NULL;
	m->entries++;
	return (__archive_write_output(a, m->line.s, archive_strlen(&m->line)));
}

static int
manifest_close(struct archive_write *a)
{
	struct manifest *m = a->format_data;
	struct archive_string trailer;
	int r;

	archive_string_init(&trailer);
	archive_string_sprintf(&trailer, "# entries=%u bytes=%jd",
	    m->entries, (intmax_t)m->total_bytes);
	if (m->comment != NULL) {
		archive_strcat(&trailer, " comment=");
		manifest_escape(&trailer, m->comment, strlen(m->comment));
	}
	archive_strappend_char(&trailer, '\n');

	/* This is text, so don't pad the last block. */
	archive_write_set_bytes_in_last_block(&a->archive, 1);
	r = __archive_write_output(a, trailer.s, trailer.length);
	archive_string_free(&trailer);
	return (r);
}

static int
manifest_free(struct archive_write *a)
{
	struct manifest *m = a->format_data;

	archive_entry_free(m->entry);
	archive_string_free(&m->line);
	free(m->comment);
	free(m);
	a->format_data = NULL;
	return (ARCHIVE_OK);
}

int
archive_write_set_format_manifest(struct archive *_a)
{
	struct archive_write *a = (struct archive_write *)_a;
	struct manifest *m;

	archive_check_magic(_a, ARCHIVE_WRITE_MAGIC, ARCHIVE_STATE_NEW,
	    "archive_write_set_format_manifest");
	(void)__archive_write_unregister_format(a);

	m = calloc(1, sizeof(*m));
	if (m == NULL) {
		archive_set_error(_a, ENOMEM, "Can't allocate manifest data");
		return (ARCHIVE_FATAL);
	}
	a->format_data = m;
	a->format_name = "manifest";
	a->format_options = manifest_options;
	a->format_write_header = manifest_header;
	a->format_write_data = manifest_data;
	a->format_finish_entry = manifest_finish_entry;
	a->format_close = manifest_close;
	a->format_free = manifest_free;
	_a->archive_format = ARCHIVE_FORMAT_MANIFEST;
	_a->archive_format_name = "manifest";
	return (ARCHIVE_OK);
}
