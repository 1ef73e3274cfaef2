/*************************************************
*     Exim - an Internet mail transport agent    *
*************************************************/

/* See the file NOTICE for conditions of use and distribution. */
/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Single-key lookup in a CSV file whose first row names the columns. A quoted
field may hold separators and doubled quotes, but not newlines. Options:

  key=<name>	column to match against; default the first
  ret=<name>	column to return; default all, as name=value pairs
  sep=<c>	field separator, or "tab"; default a comma
  nocase	compare keys caselessly
*/

#include "../exim.h"
#include "lf_functions.h"

#define CSV_MAX_COLS	64
#define CSV_MAX_LINE	(64 * 1024)

typedef struct {
  FILE *	fp;
  int		lineno;
} csv_handle;

typedef struct {
  const uschar * keyname;
  const uschar * retname;
  uschar	sep;
  BOOL		nocase;
} csv_opts;

typedef struct {
  int		count;
  uschar *	field[CSV_MAX_COLS];
} csv_row;


/* See local README for the interface to the entry points */

static void *
csv_open(const uschar * filename, uschar ** errmsg)
{
csv_handle * h;
FILE * fp = Ufopen(filename, "rb");

if (!fp)
  {
  *errmsg = string_open_failed("%s for csv search", filename);
  return NULL;
  }
h = store_malloc(sizeof(csv_handle));
h->fp = fp;
h->lineno = 0;
return h;
}


static BOOL
csv_check(void * handle, const uschar * filename, int modemask, uid_t * owners,
  gid_t * owngroups, uschar ** errmsg)
{
csv_handle * h = handle;
return lf_check_file(fileno(h->fp), filename, S_IFREG, modemask,
  owners, owngroups, "csv", errmsg) == 0;
}


static void
csv_close(void * handle)
{
csv_handle * h = handle;
(void) fclose(h->fp);
store_free(h);
}


static BOOL
csv_parse_opts(const uschar * opts, csv_opts * o, uschar ** errmsg)
{
int sep = ',';
uschar * ele;

*o = (csv_opts) { .sep = ',' };
while ((ele = string_nextinlist(&opts, &sep, NULL, 0)))
  if (Ustrncmp(ele, "key=", 4) == 0)
    o->keyname = ele + 4;
  else if (Ustrncmp(ele, "ret=", 4) == 0)
    o->retname = ele + 4;
  else if (Ustrcmp(ele, "sep=tab") == 0)
    o->sep = '\t';
  else if (Ustrncmp(ele, "sep=", 4) == 0 && ele[4] && !ele[5])
    o->sep = ele[4];
  else if (Ustrcmp(ele, "nocase") == 0)
    o->nocase = TRUE;
  else
    {
    *errmsg = string_sprintf("bad option '%s' for csv lookup", ele);
    return FALSE;
    }
return TRUE;
}


/* Split a line into fields, in the current pool. Returns NULL, or the reason
that the line is malformed. */

static const char *
csv_split(const uschar * s, uschar sep, csv_row * row)
{
row->count = 0;
for (;;)
  {
  gstring * g = NULL;

  if (row->count >= CSV_MAX_COLS) return "too many columns";
  if (*s == '"')
    {
    for (s++; ; s++)
      {
      if (!*s) return "missing closing quote";
      if (*s == '"' && *++s != '"') break;
      g = string_catn(g, s, 1);
      }
    if (*s && *s != sep) return "text after closing quote";
    }
  else
    {
    const uschar * start = s;
    while (*s && *s != sep) s++;
    g = string_catn(g, start, s - start);
    }

  row->field[row->count++] = g ? string_from_gstring(g) : string_copy(US"");
  if (!*s) return NULL;
  s++;
  }
}


/* Read the next non-empty row, using a buffer of CSV_MAX_LINE bytes.
Returns OK, FAIL at end of file, or DEFER with *why set. */

static int
csv_read_row(csv_handle * h, uschar * buf, uschar sep, csv_row * row,
  const char ** why)
{
while (Ufgets(buf, CSV_MAX_LINE, h->fp))
  {
  int len = Ustrlen(buf);

  h->lineno++;
  if (len == CSV_MAX_LINE - 1 && buf[len-1] != '\n')
    {
    *why = "line too long";
    return DEFER;
    }
  while (len > 0 && (buf[len-1] == '\n' || buf[len-1] == '\r')) len--;
  buf[len] = '\0';
  if (len == 0) continue;
  return (*why = csv_split(buf, sep, row)) ? DEFER : OK;
  }

if (!ferror(h->fp)) return FAIL;
*why = strerror(errno);
return DEFER;
}


/* Returns the index of the named column, or -1 */

static int
csv_column(const csv_row * header, const uschar * name)
{
for (int i = 0; i < header->count; i++)
  if (strcmpic(header->field[i], name) == 0) return i;
return -1;
}


static uschar *
csv_format_row(const csv_row * header, const csv_row * row)
{
gstring * g = NULL;

for (int i = 0; i < row->count; i++)
  g = lf_quote(header->field[i], row->field[i], Ustrlen(row->field[i]), g);
gstring_trim(g, 1);		/* lf_quote leaves a trailing space */
return string_from_gstring(g);
}


static int
csv_find(void * handle, const uschar * filename, const uschar * keystring,
  int length, uschar ** result, uschar ** errmsg, uint * do_cache,
  const uschar * opts)
{
csv_handle * h = handle;
csv_opts o;
csv_row header, row;
const char * why = NULL;
int keycol = 0, retcol = -1, rc;
uschar * buf;

if (!csv_parse_opts(opts, &o, errmsg)) return DEFER;

buf = store_malloc(CSV_MAX_LINE);
rewind(h->fp);
h->lineno = 0;
if ((rc = csv_read_row(h, buf, o.sep, &header, &why)) != OK) goto out;

if (  o.keyname && (keycol = csv_column(&header, o.keyname)) < 0
   || o.retname && (retcol = csv_column(&header, o.retname)) < 0)
  {
  why = "no such column";
  rc = DEFER;
  goto out;
  }

for (;;)
  {
  rmark reset_point = store_mark();
  const uschar * key;

  if ((rc = csv_read_row(h, buf, o.sep, &row, &why)) != OK) break;
  if (row.count != header.count)
    {
    why = "wrong number of columns";
    rc = DEFER;
    break;
    }

  key = row.field[keycol];
  if ((o.nocase ? strcmpic(key, keystring) : Ustrcmp(key, keystring)) == 0)
    {
    *result = retcol >= 0 ? row.field[retcol] : csv_format_row(&header, &row);
    DEBUG(D_lookup)
      debug_printf_indent("csv: found '%s' at line %d\n", keystring, h->lineno);
    break;
    }
  store_reset(reset_point);	/* files can be large; drop each unwanted row */
  }

out:
store_free(buf);
if (rc == DEFER)
  *errmsg = string_sprintf("%s line %d: %s", filename, h->lineno, why);
return rc;
}


static lookup_info _lookup_info = {
  .name = US"csv",			/* lookup name */
  .type = lookup_absfile,		/* uses absolute file name */
  .open = csv_open,			/* open function */
  .check = csv_check,			/* check function */
  .find = csv_find,			/* find function */
  .close = csv_close,			/* close function */
};

#ifdef DYNLOOKUP
# define csv_lookup_module_info _lookup_module_info
#endif

static lookup_info * _lookup_list[] = { &_lookup_info };
lookup_module_info csv_lookup_module_info = { LOOKUP_MODULE_INFO_MAGIC, _lookup_list, 1 };

/* End of lookups/csv.c */
