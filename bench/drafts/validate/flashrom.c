/*
 * This file is part of the flashrom project.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Region manifests: record a CRC-32 of each included layout region, and check
 * a chip against that record later without needing the original image.
 * Each line of a manifest is "<start>:<end> <crc> <name>", numbers in hex.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "platform/string.h"
#include "flash.h"
#include "helpers.h"
#include "layout.h"
#include "log.h"

#define MANIFEST_MAGIC	"# flashrom manifest v1"
#define CHUNK_SIZE	(64 * 1024)

struct manifest_entry {
	char *name;
	chipoff_t start;
	chipoff_t end; /* inclusive */
	uint32_t crc;
};

struct manifest {
	struct manifest_entry *entries;
	size_t count;
	size_t capacity;
};

int manifest_create(struct flashctx *flash, const char *filename);
int manifest_verify(struct flashctx *flash, const char *filename);

static void manifest_release(struct manifest *m)
{
	if (!m)
		return;

	for (size_t i = 0; i < m->count; i++)
		free(m->entries[i].name);
	free(m->entries);
	free(m);
}

static int manifest_add(struct manifest *m, const char *name, chipoff_t start, chipoff_t end, uint32_t crc)
{
	if (m->count == m->capacity) {
		const size_t capacity = m->capacity ? m->capacity * 2 : 8;
		struct manifest_entry *grown = realloc(m->entries, capacity * sizeof(*grown));
		if (!grown)
			goto oom;
		m->entries = grown;
		m->capacity = capacity;
	}

	struct manifest_entry *entry = &m->entries[m->count];
	entry->name = strdup(name);
	if (!entry->name)
		goto oom;
	entry->start = start;
	entry->end = end;
	entry->crc = crc;
	m->count++;
	return 0;

oom:
	msg_gerr("Out of memory!\n");
	return 1;
}

static uint32_t crc32_update(uint32_t crc, const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		crc ^= data[i];
		for (int bit = 0; bit < 8; bit++)
			crc = (crc >> 1) ^ ((crc & 1) ? 0xedb88320 : 0);
	}
	return crc;
}

static int checksum_range(struct flashctx *flash, chipoff_t start, chipoff_t end, uint32_t *result)
{
	uint32_t crc = 0xffffffff;
	chipsize_t left = end - start + 1;

	uint8_t *buf = malloc(CHUNK_SIZE);
	if (!buf) {
		msg_gerr("Out of memory!\n");
		return 1;
	}

	while (left) {
		const unsigned int len = min(left, CHUNK_SIZE);

		if (read_flash(flash, buf, start, len)) {
			msg_cerr("Reading %u bytes at 0x%06"PRIx32" failed.\n", len, start);
			free(buf);
			return 1;
		}
		crc = crc32_update(crc, buf, len);
		start += len;
		left -= len;
	}

	free(buf);
	*result = ~crc;
	return 0;
}

static struct manifest *manifest_load(const char *filename, size_t chip_size)
{
	char line[512];
	unsigned int lineno = 1;

	FILE *fp = fopen(filename, "r");
	if (!fp) {
		msg_gerr("Error: opening manifest \"%s\" failed: %s\n", filename, strerror(errno));
		return NULL;
	}

	struct manifest *m = calloc(1, sizeof(*m));
	if (!m) {
		msg_gerr("Out of memory!\n");
		goto err;
	}

	if (!fgets(line, sizeof(line), fp) || strncmp(line, MANIFEST_MAGIC, strlen(MANIFEST_MAGIC))) {
		msg_gerr("Error: \"%s\" is not a manifest.\n", filename);
		goto err;
	}

	while (fgets(line, sizeof(line), fp)) {
		char name[256];
		uint32_t start, end, crc;

		lineno++;
		line[strcspn(line, "\r\n")] = '\0';
		if (line[0] == '\0' || line[0] == '#')
			continue;

		if (sscanf(line, "%"SCNx32":%"SCNx32" %"SCNx32" %255[^\n]", &start, &end, &crc, name) != 4) {
			msg_gerr("Error: %s:%u: malformed entry.\n", filename, lineno);
			goto err;
		}
		if (start > end || end >= chip_size) {
			msg_gerr("Error: region \"%s\" does not fit a chip of %zu bytes.\n", name, chip_size);
			goto err;
		}
		if (manifest_add(m, name, start, end, crc))
			goto err;
	}
	if (ferror(fp) || !m->count) {
		msg_gerr("Error: manifest \"%s\" is unreadable or empty.\n", filename);
		goto err;
	}

	(void)fclose(fp);
	return m;

err:
	manifest_release(m);
	(void)fclose(fp);
	return NULL;
}

static int manifest_save(const struct manifest *m, const char *filename)
{
	FILE *out = fopen(filename, "w");
	if (!out) {
		msg_gerr("Error: creating \"%s\" failed: %s\n", filename, strerror(errno));
		return 1;
	}

	fprintf(out, "%s\n", MANIFEST_MAGIC);
	for (size_t n = 0; n < m->count; n++) {
		const struct manifest_entry *e = &m->entries[n];
		fprintf(out, "%08"PRIx32":%08"PRIx32" %08"PRIx32" %s\n", e->start, e->end, e->crc, e->name);
	}

	const int failed = ferror(out);
	if (fclose(out) || failed) {
		msg_gerr("Error: \"%s\" could not be written completely.\n", filename);
		return 1;
	}
	return 0;
}

/* Returns 0 on success, 1 on failure. */
int manifest_create(struct flashctx *flash, const char *filename)
{
	const struct flashrom_layout *const layout = get_layout(flash);
	const struct romentry *entry = NULL;
	int ret = 1;

	struct manifest *m = calloc(1, sizeof(*m));
	if (!m) {
		msg_gerr("Out of memory!\n");
		return 1;
	}

	if (prepare_flash_access(flash, true, false, false, false))
		goto _free_ret;

	while ((entry = layout_next_included(layout, entry))) {
		const struct flash_region *region = &entry->region;
		uint32_t crc;

		if (checksum_range(flash, region->start, region->end, &crc))
			goto _finalize_ret;
		if (manifest_add(m, region->name, region->start, region->end, crc))
			goto _finalize_ret;
	}
	ret = manifest_save(m, filename);

_finalize_ret:
	finalize_flash_access(flash);
_free_ret:
	manifest_release(m);
	return ret;
}

/* Returns 0 if every region matches, 3 on a mismatch, 1 on any other failure. */
int manifest_verify(struct flashctx *flash, const char *filename)
{
	size_t bad = 0;
	int ret = 1;

	struct manifest *m = manifest_load(filename, flashrom_flash_getsize(flash));
	if (!m)
		return 1;

	if (prepare_flash_access(flash, false, false, false, true))
		goto _release;

	for (size_t idx = 0; idx < m->count; idx++) {
		const struct manifest_entry *want = &m->entries[idx];
		uint32_t found;

		if (checksum_range(flash, want->start, want->end, &found))
			goto _finalize;
		if (found != want->crc) {
			msg_cerr("Region \"%s\" has changed.\n", want->name);
			bad++;
		}
	}
	msg_cinfo("%zu of %zu regions match.\n", m->count - bad, m->count);
	ret = bad ? 3 : 0;

_finalize:
	finalize_flash_access(flash);
_release:
	manifest_release(m);
	return ret;
}
