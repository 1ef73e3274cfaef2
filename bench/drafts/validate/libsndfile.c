/*
** Read support for Turtle Beach SampleVision (.smp) files : a text header,
** 16 bit little endian mono PCM, and a trailer holding the loops, the markers
** and the sample rate.
*/

#include "sfconfig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sndfile.h"
#include "sfendian.h"
#include "common.h"

#define	SF_FORMAT_SMP		0x240000

#define	SMP_MAGIC			"SOUND SAMPLE DATA "
#define	SMP_MAGIC_LEN		18
#define	SMP_COMMENT_LEN		60
#define	SMP_NAME_LEN		30
#define	SMP_HEADER_LEN		116

#define	SMP_LOOPS			8
#define	SMP_LOOP_LEN		11
#define	SMP_MARKERS			8
#define	SMP_MARKER_LEN		14
#define	SMP_MARKER_NAME_LEN	10
#define	SMP_MARKER_UNUSED	0xFFFFFFFF

/* Offsets within the trailer. */
#define	SMP_LOOP_OFFSET		2
#define	SMP_MARKER_OFFSET	(SMP_LOOP_OFFSET + SMP_LOOPS * SMP_LOOP_LEN)
#define	SMP_NOTE_OFFSET		(SMP_MARKER_OFFSET + SMP_MARKERS * SMP_MARKER_LEN)
#define	SMP_TRAILER_LEN		(SMP_NOTE_OFFSET + 13)

typedef struct
{	uint32_t	position ;
	char		name [SMP_MARKER_NAME_LEN + 1] ;
} SMP_MARKER ;

static int	smp_read_header (SF_PRIVATE *psf) ;
static int	smp_read_trailer (SF_PRIVATE *psf) ;

/*------------------------------------------------------------------------------
** Public function.
*/

int
smp_open (SF_PRIVATE *psf)
{	int error ;

	if (psf->file.mode != SFM_READ)
		return SFE_UNIMPLEMENTED ;

	/* The sample rate comes after the audio data. */
	if (psf->is_pipe)
		return SFE_NOT_SEEKABLE ;

	if ((error = smp_read_header (psf)) != 0)
		return error ;

	if ((error = smp_read_trailer (psf)) != 0)
		return error ;

	if (psf_fseek (psf, psf->dataoffset, SEEK_SET) != psf->dataoffset)
		return SFE_SEEK_FAILED ;

	return pcm_init (psf) ;
} /* smp_open */

/*------------------------------------------------------------------------------
*/

/* Convert a space padded field to a string. Dest must hold len + 1 bytes. */
static void
smp_copy_text (char *dest, const unsigned char *src, size_t len)
{
	while (len > 0 && src [len - 1] == ' ')
		len -- ;

	memcpy (dest, src, len) ;
	dest [len] = 0 ;
} /* smp_copy_text */

static int
smp_store_text (SF_PRIVATE *psf, int str_type, const unsigned char *field, size_t len)
{	char	*text ;
	int		error = 0 ;

	if ((text = malloc (len + 1)) == NULL)
		return SFE_MALLOC_FAILED ;

	smp_copy_text (text, field, len) ;

	if (text [0] != 0)
	{	psf_log_printf (psf, "  Text        : %s\n", text) ;
		error = psf_store_string (psf, str_type, text) ;
		} ;

	free (text) ;
	return error ;
} /* smp_store_text */

static int
smp_read_header (SF_PRIVATE *psf)
{	unsigned char	comment [SMP_COMMENT_LEN], name [SMP_NAME_LEN] ;
	char			magic [SMP_MAGIC_LEN], version [4] ;
	uint32_t		frames ;
	int				error ;

	if (psf->filelength < SMP_HEADER_LEN + SMP_TRAILER_LEN)
		return SFE_MALFORMED_FILE ;

	psf_binheader_readf (psf, "pbb", (size_t) 0, magic, sizeof (magic), version, sizeof (version)) ;

	if (memcmp (magic, SMP_MAGIC, sizeof (magic)) != 0)
		return SFE_BAD_OPEN_FORMAT ;

	if (memcmp (version, "2.1 ", sizeof (version)) != 0)
		return SFE_UNIMPLEMENTED ;

	psf_binheader_readf (psf, "bb", comment, sizeof (comment), name, sizeof (name)) ;
	psf_binheader_readf (psf, "e4", &frames) ;

	psf_log_printf (psf, "SampleVision\n  Frames      : %u\n", frames) ;

	if ((error = smp_store_text (psf, SF_STR_TITLE, name, sizeof (name))) != 0)
		return error ;
	if ((error = smp_store_text (psf, SF_STR_COMMENT, comment, sizeof (comment))) != 0)
		return error ;

	psf->sf.format = SF_FORMAT_SMP | SF_FORMAT_PCM_16 ;
	psf->sf.channels = 1 ;
	psf->sf.frames = frames ;
	psf->endian = SF_ENDIAN_LITTLE ;
	psf->bytewidth = 2 ;
	psf->blockwidth = psf->bytewidth ;

	psf->dataoffset = SMP_HEADER_LEN ;
	psf->datalength = (sf_count_t) frames * psf->bytewidth ;
	psf->dataend = psf->dataoffset + psf->datalength ;

	if (psf->dataend > psf->filelength - SMP_TRAILER_LEN)
	{	psf_log_printf (psf, "Error : data ends at %D, leaving no room for the trailer.\n", psf->dataend) ;
		return SFE_MALFORMED_FILE ;
		} ;

	return 0 ;
} /* smp_read_header */

static int
smp_parse_loops (SF_PRIVATE *psf, const unsigned char *data, int note)
{	static const int modes [] = { SF_LOOP_NONE, SF_LOOP_FORWARD, SF_LOOP_ALTERNATING } ;
	SF_INSTRUMENT	*instr ;
	int				k, used = 0 ;

	if ((instr = psf_instrument_alloc ()) == NULL)
		return SFE_MALLOC_FAILED ;

	for (k = 0 ; k < SMP_LOOPS ; k++)
	{	const unsigned char *loop = data + k * SMP_LOOP_LEN ;
		uint32_t	start = psf_get_le32 (loop, 0) ;
		uint32_t	end = psf_get_le32 (loop, 4) ;
		int			type = loop [8] ;

		if (type == 0)
			continue ;

		if (type >= ARRAY_LEN (modes))
		{	psf_log_printf (psf, "Error : loop %d has unknown type %d.\n", k, type) ;
			free (instr) ;
			return SFE_MALFORMED_FILE ;
			} ;

		if (start >= end || end > psf->sf.frames)
		{	psf_log_printf (psf, "  Loop %d is out of range, ignored.\n", k) ;
			continue ;
			} ;

		instr->loops [used].mode = modes [type] ;
		instr->loops [used].start = start ;
		instr->loops [used].end = end ;
		instr->loops [used].count = loop [9] | (loop [10] << 8) ;
		used ++ ;
		} ;

	instr->loop_count = used ;
	if (note <= 127)
		instr->basenote = note ;

	psf->instrument = instr ;
	return 0 ;
} /* smp_parse_loops */

static int
smp_marker_cmp (const void *va, const void *vb)
{	const SMP_MARKER *a = va, *b = vb ;

	return (a->position > b->position) - (a->position < b->position) ;
} /* smp_marker_cmp */

static int
smp_parse_markers (SF_PRIVATE *psf, const unsigned char *data)
{	SMP_MARKER		markers [SMP_MARKERS] ;
	SF_CUE_POINT	*points ;
	int				k, count = 0 ;

	for (k = 0 ; k < SMP_MARKERS ; k++, data += SMP_MARKER_LEN)
	{	uint32_t position = psf_get_le32 (data, SMP_MARKER_NAME_LEN) ;

		if (position == SMP_MARKER_UNUSED || position > psf->sf.frames)
			continue ;

		markers [count].position = position ;
		smp_copy_text (markers [count].name, data, SMP_MARKER_NAME_LEN) ;
		count ++ ;
		} ;

	if (count == 0)
		return 0 ;

	qsort (markers, count, sizeof (markers [0]), smp_marker_cmp) ;

	if ((psf->cues = psf_cues_alloc (count)) == NULL)
		return SFE_MALLOC_FAILED ;

	points = psf_cues_points (psf->cues) ;
	for (k = 0 ; k < count ; k++)
	{	points [k].indx = k + 1 ;
		points [k].fcc_chunk = MAKE_MARKER ('d', 'a', 't', 'a') ;
		points [k].sample_offset = markers [k].position ;
		psf_strlcpy (points [k].name, sizeof (points [k].name), markers [k].name) ;
		} ;

	return 0 ;
} /* smp_parse_markers */

static int
smp_read_trailer (SF_PRIVATE *psf)
{	unsigned char	*trailer ;
	int				error = SFE_MALFORMED_FILE ;

	if (psf_fseek (psf, psf->dataend, SEEK_SET) != psf->dataend)
		return SFE_SEEK_FAILED ;

	if ((trailer = malloc (SMP_TRAILER_LEN)) == NULL)
		return SFE_MALLOC_FAILED ;

	if (psf_fread (trailer, 1, SMP_TRAILER_LEN, psf) != SMP_TRAILER_LEN)
		goto cleanup ;

	psf->sf.samplerate = psf_get_le32 (trailer, SMP_NOTE_OFFSET + 1) ;
	psf_log_printf (psf, "  Sample rate : %d\n", psf->sf.samplerate) ;
	if (psf->sf.samplerate <= 0)
		goto cleanup ;

	psf_log_printf (psf, "  Duration    : %D ms\n", psf->sf.frames * 1000 / psf->sf.samplerate) ;

	error = smp_parse_loops (psf, trailer + SMP_LOOP_OFFSET, trailer [SMP_NOTE_OFFSET]) ;
	if (error == 0)
		error = smp_parse_markers (psf, trailer + SMP_MARKER_OFFSET) ;

cleanup :
	free (trailer) ;
	return error ;
} /* smp_read_trailer */
