// SPDX-License-Identifier: GPL-2.0-or-later

/*
 * Named snapshots of target memory, which can be compared with the current
 * contents or saved to a file.
 */

#ifdef HAVE_CONFIG_H
#include "config.h"
#endif

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <helper/command.h>
#include <helper/fileio.h>
#include <helper/list.h>
#include <helper/log.h>
#include <helper/replacements.h>

#include "target.h"

#define SNAPSHOT_CHUNK		4096u
#define SNAPSHOT_MAX_SIZE	(64u * 1024 * 1024)

struct snapshot {
	struct list_head lh;
	char *name;
	struct target *target;
	target_addr_t address;
	uint32_t size;
	uint8_t *data;
};

static OOCD_LIST_HEAD(snapshots);

int snapshot_register_commands(struct command_context *cmd_ctx);
void snapshot_free_all(void);

static struct snapshot *snapshot_find(const char *name)
{
	struct snapshot *snap;

	list_for_each_entry(snap, &snapshots, lh) {
		if (!strcmp(snap->name, name))
			return snap;
	}

	return NULL;
}

static void snapshot_free(struct snapshot *snap)
{
	free(snap->data);
	free(snap->name);
	free(snap);
}

void snapshot_free_all(void)
{
	struct snapshot *snap, *tmp;

	list_for_each_entry_safe(snap, tmp, &snapshots, lh) {
		list_del(&snap->lh);
		snapshot_free(snap);
	}
}

/* Read the range that snap covers into buffer, keeping GDB alive meanwhile. */
static int snapshot_read(const struct snapshot *snap, uint8_t *buffer)
{
	if (snap->target->state != TARGET_HALTED) {
		LOG_TARGET_ERROR(snap->target, "not halted");
		return ERROR_TARGET_NOT_HALTED;
	}

	for (uint32_t done = 0; done < snap->size; done += SNAPSHOT_CHUNK) {
		uint32_t len = MIN(snap->size - done, SNAPSHOT_CHUNK);

		int retval = target_read_buffer(snap->target, snap->address + done, len, buffer + done);
		if (retval != ERROR_OK) {
			LOG_ERROR("read failed at " TARGET_ADDR_FMT, snap->address + done);
			return retval;
		}
		keep_alive();
	}

	return ERROR_OK;
}

COMMAND_HANDLER(handle_snapshot_take)
{
	target_addr_t address;
	uint32_t size;

	if (CMD_ARGC != 3)
		return ERROR_COMMAND_SYNTAX_ERROR;

	COMMAND_PARSE_ADDRESS(CMD_ARGV[1], address);
	COMMAND_PARSE_NUMBER(u32, CMD_ARGV[2], size);
	if (size == 0 || size > SNAPSHOT_MAX_SIZE || size % 4 || address + size - 1 < address) {
		command_print(CMD, "invalid size %" PRIu32, size);
		return ERROR_COMMAND_ARGUMENT_INVALID;
	}

	struct snapshot *snap = calloc(1, sizeof(*snap));
	if (!snap) {
		LOG_ERROR("Out of memory");
		return ERROR_FAIL;
	}

	snap->target = get_current_target(CMD_CTX);
	snap->address = address;
	snap->size = size;
	snap->name = strdup(CMD_ARGV[0]);
	snap->data = malloc(size);
	if (!snap->name || !snap->data) {
		LOG_ERROR("Out of memory");
		snapshot_free(snap);
		return ERROR_FAIL;
	}

	int retval = snapshot_read(snap, snap->data);
	if (retval != ERROR_OK) {
		command_print(CMD, "cannot take snapshot '%s'", snap->name);
		snapshot_free(snap);
		return retval;
	}

	struct snapshot *old = snapshot_find(snap->name);
	if (old) {
		list_del(&old->lh);
		snapshot_free(old);
	}
	list_add_tail(&snap->lh, &snapshots);

	return ERROR_OK;
}

COMMAND_HANDLER(handle_snapshot_diff)
{
	unsigned int limit = 32;
	unsigned int changed = 0;

	if (CMD_ARGC < 1 || CMD_ARGC > 2)
		return ERROR_COMMAND_SYNTAX_ERROR;
	if (CMD_ARGC == 2)
		COMMAND_PARSE_NUMBER(uint, CMD_ARGV[1], limit);

	struct snapshot *snap = snapshot_find(CMD_ARGV[0]);
	if (!snap) {
		command_print(CMD, "no snapshot '%s' to compare", CMD_ARGV[0]);
		return ERROR_COMMAND_ARGUMENT_INVALID;
	}

	uint8_t *now = malloc(snap->size);
	if (!now) {
		LOG_ERROR("Out of memory");
		return ERROR_FAIL;
	}

	int retval = snapshot_read(snap, now);
	if (retval != ERROR_OK)
		goto out;

	for (uint32_t offset = 0; offset < snap->size; offset += 4) {
		uint32_t before = target_buffer_get_u32(snap->target, snap->data + offset);
		uint32_t after = target_buffer_get_u32(snap->target, now + offset);

		if (before == after)
			continue;
		if (changed++ < limit)
			command_print(CMD, TARGET_ADDR_FMT ": 0x%08" PRIx32 " -> 0x%08" PRIx32,
				snap->address + offset, before, after);
	}
	command_print(CMD, "%u words changed (%u%%)", changed, changed * 100 / (snap->size / 4));

out:
	free(now);
	return retval;
}

COMMAND_HANDLER(handle_snapshot_save)
{
	struct fileio *file;
	size_t written;

	if (CMD_ARGC != 2)
		return ERROR_COMMAND_SYNTAX_ERROR;

	struct snapshot *snap = snapshot_find(CMD_ARGV[0]);
	if (!snap) {
		command_print(CMD, "no snapshot '%s' to save", CMD_ARGV[0]);
		return ERROR_COMMAND_ARGUMENT_INVALID;
	}

	char *path = alloc_printf("%s/%s.bin", CMD_ARGV[1], snap->name);
	if (!path) {
		LOG_ERROR("Out of memory");
		return ERROR_FAIL;
	}

	int retval = fileio_open(&file, path, FILEIO_WRITE, FILEIO_BINARY);
	if (retval != ERROR_OK) {
		free(path);
		return retval;
	}

	retval = fileio_write(file, snap->size, snap->data, &written);
	if (retval == ERROR_OK && written != snap->size)
		retval = ERROR_FILEIO_OPERATION_FAILED;

	int close_retval = fileio_close(file);
	if (retval == ERROR_OK)
		retval = close_retval;
	if (retval == ERROR_OK)
		command_print(CMD, "wrote %zu bytes to %s", written, path);

	free(path);
	return retval;
}

static const struct command_registration snapshot_subcommand_handlers[] = {
	{
		.name = "take",
		.handler = handle_snapshot_take,
		.mode = COMMAND_EXEC,
		.help = "record a memory range, replacing any snapshot of that name",
		.usage = "name address size",
	},
	{
		.name = "diff",
		.handler = handle_snapshot_diff,
		.mode = COMMAND_EXEC,
		.help = "list the words that changed since a snapshot",
		.usage = "name [max_lines]",
	},
	{
		.name = "save",
		.handler = handle_snapshot_save,
		.mode = COMMAND_EXEC,
		.help = "write a snapshot to directory/name.bin",
		.usage = "name directory",
	},
	COMMAND_REGISTRATION_DONE
};

static const struct command_registration snapshot_command_handlers[] = {
	{
		.name = "snapshot",
		.mode = COMMAND_ANY,
		.help = "memory snapshot commands",
		.usage = "",
		.chain = snapshot_subcommand_handlers,
	},
	COMMAND_REGISTRATION_DONE
};

int snapshot_register_commands(struct command_context *cmd_ctx)
{
	return register_commands(cmd_ctx, NULL, snapshot_command_handlers);
}
