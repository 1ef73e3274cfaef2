#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include "sway/commands.h"
#include "sway/config.h"
#include "sway/tree/container.h"
#include "sway/tree/root.h"
#include "sway/tree/view.h"
#include "list.h"
#include "log.h"
#include "stringop.h"

// mark_file save <path>      Write the marks of all views to a file
// mark_file restore <path>   Put saved marks back on views of the same app
//
// Each line of the file is <app_id or class> TAB <mark>. Marks that are in
// use are left where they are.

static const char expected_syntax[] = "Expected 'mark_file save|restore <path>'";

struct saved_mark {
	char *app;
	char *mark;
};

struct save_context {
	FILE *file;
	size_t count;
};

static void saved_mark_destroy(struct saved_mark *saved) {
	if (!saved) {
		return;
	}
	free(saved->app);
	free(saved->mark);
	free(saved);
}

static void saved_marks_destroy(list_t *marks) {
	for (int i = 0; i < marks->length; ++i) {
		saved_mark_destroy(marks->items[i]);
	}
	list_free(marks);
}

static struct saved_mark *saved_mark_create(const char *app, const char *mark) {
	struct saved_mark *saved = calloc(1, sizeof(*saved));
	if (!saved) {
		return NULL;
	}
	saved->app = strdup(app);
	saved->mark = strdup(mark);
	if (!saved->app || !saved->mark) {
		saved_mark_destroy(saved);
		return NULL;
	}
	return saved;
}

// Returns NULL for split containers and for views that don't name their app
static const char *get_app_name(struct sway_container *con) {
	if (!con->view) {
		return NULL;
	}
	const char *app_id = view_get_app_id(con->view);
	return app_id ? app_id : view_get_class(con->view);
}

static bool is_storable(const char *field) {
	return field[0] != '\0' && !strpbrk(field, "\t\n");
}

static void save_container(struct sway_container *con, void *data) {
	struct save_context *ctx = data;
	const char *app = get_app_name(con);
	if (!app || !is_storable(app)) {
		return;
	}
	for (int i = 0; i < con->marks->length; ++i) {
		const char *mark = con->marks->items[i];
		if (is_storable(mark)) {
			fprintf(ctx->file, "%s\t%s\n", app, mark);
			ctx->count++;
		}
	}
}

// Goes through a temporary file, so that a failure keeps the previous contents
static struct cmd_results *save_marks(const char *path) {
	struct cmd_results *result;
	char *tmp_path = format_str("%s.XXXXXX", path);
	if (!tmp_path) {
		return cmd_results_new(CMD_FAILURE, "Unable to allocate path");
	}

	int fd = mkstemp(tmp_path);
	if (fd < 0) {
		result = cmd_results_new(CMD_FAILURE, "Unable to create %s: %s",
				tmp_path, strerror(errno));
		goto out;
	}

	struct save_context ctx = { .file = fdopen(fd, "w") };
	if (!ctx.file) {
		close(fd);
		goto error;
	}
	root_for_each_container(save_container, &ctx);

	bool failed = ferror(ctx.file);
	if (fclose(ctx.file) != 0 || failed) {
		goto error;
	}
	if (rename(tmp_path, path) != 0) {
		sway_log_errno(SWAY_ERROR, "Unable to rename %s", tmp_path);
		goto error;
	}

	sway_log(SWAY_DEBUG, "Saved %zu marks to %s", ctx.count, path);
	result = cmd_results_new(CMD_SUCCESS, NULL);
	goto out;

error:
	unlink(tmp_path);
	result = cmd_results_new(CMD_FAILURE, "Unable to write %s", path);
out:
	free(tmp_path);
	return result;
}

// Appends the file's entries to `marks`. Returns NULL on success.
static struct cmd_results *read_marks(const char *path, list_t *marks) {
	FILE *file = fopen(path, "r");
	if (!file) {
		return cmd_results_new(CMD_FAILURE, "Unable to open %s: %s",
				path, strerror(errno));
	}

	struct cmd_results *error = NULL;
	char *line = NULL;
	size_t size = 0;
	ssize_t nread;
	int line_number = 0;
	while ((nread = getline(&line, &size, file)) > 0) {
		line_number++;
		if (line[nread - 1] == '\n') {
			line[nread - 1] = '\0';
		}
		if (line[0] == '\0') {
			continue;
		}

		char *tab = strchr(line, '\t');
		if (!tab || !is_storable(tab + 1)) {
			error = cmd_results_new(CMD_FAILURE, "Invalid entry at %s:%d",
					path, line_number);
			break;
		}
		*tab = '\0';

		struct saved_mark *entry = saved_mark_create(line, tab + 1);
		if (!entry) {
			error = cmd_results_new(CMD_FAILURE, "Unable to allocate mark");
			break;
		}
		list_add(marks, entry);
	}
	if (!error && ferror(file)) {
		error = cmd_results_new(CMD_FAILURE, "Unable to read %s", path);
	}

	free(line);
	fclose(file);
	return error;
}

static bool container_is_app(struct sway_container *con, void *data) {
	const char *name = get_app_name(con);
	return name && strcmp(name, data) == 0;
}

static struct cmd_results *restore_marks(const char *path) {
	list_t *marks = create_list();
	if (!marks) {
		return cmd_results_new(CMD_FAILURE, "Unable to allocate list");
	}
	struct cmd_results *error = read_marks(path, marks);
	if (error) {
		saved_marks_destroy(marks);
		return error;
	}

	int restored = 0;
	for (int i = 0; i < marks->length; ++i) {
		struct saved_mark *saved = marks->items[i];
		// A mark may only be on one container
		if (container_find_mark(saved->mark)) {
			continue;
		}
		struct sway_container *con =
			root_find_container(container_is_app, saved->app);
		if (!con) {
			sway_log(SWAY_DEBUG, "No view for mark '%s'", saved->mark);
			continue;
		}
		container_add_mark(con, saved->mark);
		container_update_marks(con);
		view_execute_criteria(con->view);
		restored++;
	}

	sway_log(SWAY_DEBUG, "Restored %d of %d marks", restored, marks->length);
	saved_marks_destroy(marks);
	return cmd_results_new(CMD_SUCCESS, NULL);
}

struct cmd_results *cmd_mark_file(int argc, char **argv) {
	struct cmd_results *result = NULL;
	if ((result = checkarg(argc, "mark_file", EXPECTED_AT_LEAST, 2))) {
		return result;
	}
	if (!config->active) {
		return cmd_results_new(CMD_DEFER, NULL);
	}

	char *path = join_args(argv + 1, argc - 1);
	if (!expand_path(&path)) {
		result = cmd_results_new(CMD_INVALID, "Invalid path '%s'", path);
		free(path);
		return result;
	}

	if (strcasecmp(argv[0], "save") == 0) {
		result = save_marks(path);
	} else if (strcasecmp(argv[0], "restore") == 0) {
		result = restore_marks(path);
	} else {
		result = cmd_results_new(CMD_INVALID, "%s", expected_syntax);
	}

	free(path);
	return result;
}
