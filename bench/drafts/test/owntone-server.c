/*
 * Backup and restore of play counts and ratings, so that they survive a full
 * rescan. The backup has one tab separated line per track:
 *
 *   play_count  skip_count  rating  time_played  path
 */

#ifdef HAVE_CONFIG_H
# include <config.h>
#endif

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "db.h"
#include "library.h"
#include "listener.h"
#include "logger.h"
#include "misc.h"

#define PLAYSTATS_HEADER "#owntone-playstats 1"

struct playstats_entry
{
  uint32_t play_count;
  uint32_t skip_count;
  uint32_t rating;
  uint32_t time_played;
  char *path;

  struct playstats_entry *next;
};

// Serializes access to the backup file
static pthread_mutex_t playstats_lck = PTHREAD_MUTEX_INITIALIZER;

static void
entries_free(struct playstats_entry *entry)
{
  struct playstats_entry *next;

  for (; entry; entry = next)
    {
      next = entry->next;
      free(entry->path);
      free(entry);
    }
}

// Modifies line, returns NULL if it is malformed
static struct playstats_entry *
entry_parse(char *line)
{
  struct playstats_entry *entry;
  uint32_t values[4];
  unsigned int i;

  for (i = 0; i < ARRAY_SIZE(values); i++)
    {
      if (safe_atou32(strsep(&line, "\t"), &values[i]) < 0)
	return NULL;
    }

  if (!line || line[0] == '\0')
    return NULL;

  CHECK_NULL(L_LIB, entry = calloc(1, sizeof(struct playstats_entry)));
  CHECK_NULL(L_LIB, entry->path = strdup(line));

  entry->play_count = values[0];
  entry->skip_count = values[1];
  entry->rating = MIN(values[2], DB_FILES_RATING_MAX);
  entry->time_played = values[3];

  return entry;
}

static int
entries_read(struct playstats_entry **entries, const char *path)
{
  struct playstats_entry *head = NULL;
  struct playstats_entry *entry;
  char *line = NULL;
  size_t size = 0;
  ssize_t len;
  int lineno = 1;
  int ret = -1;
  FILE *fp;

  fp = fopen(path, "r");
  if (!fp)
    {
      DPRINTF(E_LOG, L_LIB, "Could not open backup '%s': %s\n", path, strerror(errno));
      return -1;
    }

  if (getline(&line, &size, fp) < 0 || strcmp(trim(line), PLAYSTATS_HEADER) != 0)
    {
      DPRINTF(E_LOG, L_LIB, "'%s' is not a play statistics backup\n", path);
      goto out;
    }

  while ((len = getline(&line, &size, fp)) > 0)
    {
      lineno++;
      if (line[len - 1] == '\n')
	line[len - 1] = '\0';

      entry = entry_parse(line);
      if (!entry)
	{
	  DPRINTF(E_WARN, L_LIB, "Skipping invalid line %d in '%s'\n", lineno, path);
	  continue;
	}

      entry->next = head;
      head = entry;
    }

  if (ferror(fp))
    {
      DPRINTF(E_LOG, L_LIB, "Error reading backup '%s'\n", path);
      entries_free(head);
      goto out;
    }

  *entries = head;
  ret = 0;

 out:
  free(line);
  fclose(fp);
  return ret;
}

// Returns 1 if the track was updated, 0 if it is not in the library, -1 on error
static int
entry_apply(const struct playstats_entry *entry)
{
  struct media_file_info *mfi;
  int id;
  int ret;

  id = db_file_id_bypath(entry->path);
  if (id == 0)
    return 0;

  mfi = db_file_fetch_byid(id);
  if (!mfi)
    return -1;

  // The track may have been played or rated since the backup was made
  mfi->play_count = MAX(mfi->play_count, entry->play_count);
  mfi->skip_count = MAX(mfi->skip_count, entry->skip_count);
  mfi->time_played = MAX(mfi->time_played, entry->time_played);
  if (mfi->rating == 0)
    mfi->rating = entry->rating;

  ret = library_media_save(mfi);
  if (ret < 0)
    DPRINTF(E_LOG, L_LIB, "Could not restore statistics of '%s'\n", mfi->path);

  free_mfi(mfi, 0);
  return (ret < 0) ? -1 : 1;
}

static int
tracks_write(FILE *fp, const char *album_artist)
{
  struct query_params qp = { .type = Q_ITEMS };
  struct db_media_file_info dbmfi;
  int count = 0;
  int ret;

  if (album_artist)
    qp.filter = db_mprintf("f.album_artist = '%q'", album_artist);

  ret = db_query_start(&qp);
  if (ret < 0)
    goto out;

  fputs(PLAYSTATS_HEADER "\n", fp);
  while ((ret = db_query_fetch_file(&dbmfi, &qp)) == 0)
    {
      if (strchr(dbmfi.path, '\n'))
	continue;

      fprintf(fp, "%s\t%s\t%s\t%s\t%s\n", dbmfi.play_count, dbmfi.skip_count, dbmfi.rating, dbmfi.time_played, dbmfi.path);
      count++;
    }

  db_query_end(&qp);

 out:
  free_query_params(&qp, 1);
  return (ret < 0 || ferror(fp)) ? -1 : count;
}

// Saves all tracks if album_artist is NULL. Returns the number saved, or -1, in
// which case an existing backup is left as it was.
int
playstats_backup(const char *path, const char *album_artist)
{
  char *tmp_path;
  FILE *fp;
  int count = -1;

  tmp_path = safe_asprintf("%s.tmp", path);

  CHECK_ERR(L_LIB, pthread_mutex_lock(&playstats_lck));

  fp = fopen(tmp_path, "w");
  if (!fp)
    {
      DPRINTF(E_LOG, L_LIB, "Could not create '%s': %s\n", tmp_path, strerror(errno));
      goto unlock;
    }

  count = tracks_write(fp, album_artist);
  if (fclose(fp) != 0 || count < 0 || rename(tmp_path, path) < 0)
    {
      DPRINTF(E_LOG, L_LIB, "Could not save backup to '%s'\n", path);
      unlink(tmp_path);
      count = -1;
    }

 unlock:
  CHECK_ERR(L_LIB, pthread_mutex_unlock(&playstats_lck));
  free(tmp_path);
  return count;
}

// Thread: library. All or nothing, returns the number of tracks restored or -1.
int
playstats_restore(const char *path)
{
  struct playstats_entry *entries;
  struct playstats_entry *entry;
  int total = 0;
  int restored = 0;
  int ret;

  CHECK_ERR(L_LIB, pthread_mutex_lock(&playstats_lck));
  ret = entries_read(&entries, path);
  CHECK_ERR(L_LIB, pthread_mutex_unlock(&playstats_lck));
  if (ret < 0)
    return -1;

  db_transaction_begin();

  for (entry = entries; entry; entry = entry->next)
    {
      ret = entry_apply(entry);
      if (ret < 0)
	{
	  db_transaction_rollback();
	  entries_free(entries);
	  return -1;
	}

      restored += ret;
      total++;
    }

  db_transaction_end();
  entries_free(entries);

  if (total > 0)
    DPRINTF(E_INFO, L_LIB, "Restored %d of %d tracks (%d%%)\n", restored, total, 100 * restored / total);

  listener_notify(LISTENER_RATING);
  return restored;
}
