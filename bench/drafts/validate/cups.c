//
// "lpfolder" command for CUPS: print the files in a folder, oldest first.
//
// Licensed under Apache License v2.0.  See the file "LICENSE" for more
// information.
//

#include <cups/cups-private.h>
#include <cups/dir.h>


//
// Local types...
//

typedef struct lpf_doc_s		// Document to print
{
  char		*name;			// Name within the folder
  time_t	mtime;			// Modification time
} lpf_doc_t;


//
// 'compare_docs()' - Order documents by age and then by name.
//

static int				// O - Result of comparison
compare_docs(void *first,		// I - First document
             void *second,		// I - Second document
             void *data)		// I - Callback data (unused)
{
  lpf_doc_t	*a = first, *b = second;// Documents


  (void)data;

  if (a->mtime != b->mtime)
    return (a->mtime < b->mtime ? -1 : 1);

  return (strcmp(a->name, b->name));
}


//
// 'free_doc()' - Free a document.
//

static void
free_doc(void *element,			// I - Document
         void *data)			// I - Callback data (unused)
{
  lpf_doc_t	*doc = element;		// Document


  (void)data;

  _cupsStrFree(doc->name);
  free(doc);
}


//
// 'load_options()' - Add the "name value" lines of a folder's ".options" file.
//

static int				// O  - New number of options
load_options(const char    *folder,	// I  - Folder
             int           num_options,	// I  - Number of options
             cups_option_t **options)	// IO - Options
{
  cups_file_t	*fp;			// Options file
  char		filename[1024],		// Options filename
		line[256],		// Line from file
		*value;			// Value on line
  int		linenum = 0;		// Line number


  snprintf(filename, sizeof(filename), "%s/.options", folder);

  if ((fp = cupsFileOpen(filename, "r")) == NULL)
    return (num_options);

  while (cupsFileGetConf(fp, line, sizeof(line), &value, &linenum))
  {
    if (!value)
      _cupsLangPrintf(stderr, _("lpfolder: Missing value on line %d of %s."), linenum, filename);
    else if (!_cups_strcasecmp(line, "Options"))
      num_options = cupsParseOptions(value, num_options, options);
    else
      num_options = cupsAddOption(line, value, num_options, options);
  }

  cupsFileClose(fp);

  return (num_options);
}


//
// 'scan_folder()' - List the visible, non-empty, regular files in a folder.
//

static cups_array_t *			// O - Documents or `NULL` on error
scan_folder(const char *folder)		// I - Folder
{
  cups_dir_t	*dir;			// Directory
  cups_dentry_t	*dent;			// Directory entry
  cups_array_t	*docs;			// Documents
  lpf_doc_t	*doc;			// New document


  if ((dir = cupsDirOpen(folder)) == NULL)
    return (NULL);

  docs = cupsArrayNew3(compare_docs, NULL, NULL, 0, NULL, free_doc);

  while (docs && (dent = cupsDirRead(dir)) != NULL)
  {
    if (dent->filename[0] == '.' || !S_ISREG(dent->fileinfo.st_mode) || dent->fileinfo.st_size == 0)
      continue;

    if ((doc = calloc(1, sizeof(lpf_doc_t))) == NULL)
      goto error;

    doc->name  = _cupsStrAlloc(dent->filename);
    doc->mtime = dent->fileinfo.st_mtime;

    if (!doc->name || !cupsArrayAdd(docs, doc))
    {
      free_doc(doc, NULL);
      goto error;
    }
  }

  cupsDirClose(dir);

  return (docs);

  error:

  cupsDirClose(dir);
  cupsArrayDelete(docs);

  return (NULL);
}


//
// 'send_doc()' - Add one document to the job.
//

static bool				// O - `true` on success
send_doc(cups_dest_t  *dest,		// I - Destination
         cups_dinfo_t *info,		// I - Destination information
         int          job_id,		// I - Job ID
         const char   *folder,		// I - Folder
         lpf_doc_t    *doc,		// I - Document
         bool         last)		// I - Last document?
{
  cups_file_t	*fp;			// Document file
  char		path[1024],		// Document path
		buffer[8192];		// Copy buffer
  ssize_t	bytes;			// Bytes read
  http_status_t	status;			// Transfer status


  if (snprintf(path, sizeof(path), "%s/%s", folder, doc->name) >= (int)sizeof(path))
  {
    _cupsLangPrintf(stderr, _("lpfolder: Path of \"%s\" is too long."), doc->name);
    return (false);
  }

  if ((fp = cupsFileOpen(path, "r")) == NULL)
  {
    _cupsLangPrintError("lpfolder", path);
    return (false);
  }

  status = cupsStartDestDocument(CUPS_HTTP_DEFAULT, dest, info, job_id, doc->name, CUPS_FORMAT_AUTO, 0, NULL, last);

  while (status == HTTP_STATUS_CONTINUE && (bytes = cupsFileRead(fp, buffer, sizeof(buffer))) > 0)
    status = cupsWriteRequestData(CUPS_HTTP_DEFAULT, buffer, (size_t)bytes);

  cupsFileClose(fp);

  if (cupsFinishDestDocument(CUPS_HTTP_DEFAULT, dest, info) > IPP_STATUS_OK_CONFLICTING || status != HTTP_STATUS_CONTINUE)
  {
    _cupsLangPrintf(stderr, _("lpfolder: Unable to send \"%s\": %s"), path, cupsGetErrorString());
    return (false);
  }

  return (true);
}


//
// 'main()' - Print a folder as one job.
//

int					// O - Exit status
main(int  argc,				// I - Number of command-line arguments
     char *argv[])			// I - Command-line arguments
{
  int		i,			// Looping var
		count,			// Number of documents
		job_id,			// Job ID
		ret = 1,		// Exit status
		num_options = 0;	// Number of options
  cups_option_t	*options = NULL;	// Options
  char		*instance = NULL;	// Instance name
  cups_dest_t	*dest;			// Destination
  cups_dinfo_t	*info = NULL;		// Destination information
  cups_array_t	*docs = NULL;		// Documents


  _cupsSetLocale(argv);

  if (argc < 2 || argc > 3)
  {
    _cupsLangPuts(stderr, _("Usage: lpfolder folder [destination[/instance]]"));
    return (1);
  }

  if (argc == 3 && (instance = strchr(argv[2], '/')) != NULL)
    *instance++ = '\0';

  if ((dest = cupsGetNamedDest(CUPS_HTTP_DEFAULT, argv[2], instance)) == NULL)
  {
    _cupsLangPrintf(stderr, "lpfolder: %s", cupsGetErrorString());
    return (1);
  }

  // The folder's options override the destination's defaults...
  for (i = 0; i < dest->num_options; i ++)
    num_options = cupsAddOption(dest->options[i].name, dest->options[i].value, num_options, &options);

  num_options = load_options(argv[1], num_options, &options);

  if ((docs = scan_folder(argv[1])) == NULL)
  {
    _cupsLangPrintError("lpfolder", argv[1]);
    goto done;
  }

  if ((count = cupsArrayGetCount(docs)) == 0)
  {
    ret = 0;
    goto done;
  }

  if ((info = cupsCopyDestInfo(CUPS_HTTP_DEFAULT, dest)) == NULL || cupsCreateDestJob(CUPS_HTTP_DEFAULT, dest, info, &job_id, argv[1], num_options, options) > IPP_STATUS_OK_CONFLICTING)
  {
    _cupsLangPrintf(stderr, _("lpfolder: Unable to create job: %s"), cupsGetErrorString());
    goto done;
  }

  for (i = 0; i < count; i ++)
  {
    if (!send_doc(dest, info, job_id, argv[1], cupsArrayGetElement(docs, i), i == count - 1))
    {
      cupsCancelDestJob(CUPS_HTTP_DEFAULT, dest, job_id);
      goto done;
    }
  }

  _cupsLangPrintf(stdout, _("request id is %s-%d (%d file(s))"), dest->name, job_id, count);
  ret = 0;

  done:

  cupsArrayDelete(docs);
  cupsFreeOptions(num_options, options);
  cupsFreeDestInfo(info);
  cupsFreeDests(1, dest);

  return (ret);
}
