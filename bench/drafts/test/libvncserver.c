/*
 * overlay.c - show a binary PPM image (a logo, a "session locked" notice)
 * on top of the framebuffer, and take it away again.
 *
 * The application must not draw beneath a visible overlay, and must hide it
 * before it calls rfbNewFramebuffer().
 */

#include <rfb/rfb.h>
#include <rfb/rfbregion.h>

#include <ctype.h>
#include <errno.h>

#define OVERLAY_MAX_SIDE 8192

typedef struct rfbOverlay {
    rfbScreenInfoPtr screen;
    char *name;
    int width, height;
    unsigned char *rgb;   /* width * height triples */
    int maxval;
    char *under;          /* the covered pixels; NULL while hidden */
    int x, y, w, h;       /* the covered part of the screen */
    MUTEX(mutex);         /* guards under, x, y, w and h */
} rfbOverlay;

/* Read a number of the PPM header and the one blank that ends it. */
static rfbBool
readHeaderNumber(FILE *f, int limit, int *result)
{
    int c, value = 0;

    do {
        c = getc(f);
        if (c == '#')
            while (c != '\n' && c != EOF)
                c = getc(f);
    } while (isspace(c));

    while (isdigit(c)) {
        value = value * 10 + (c - '0');
        if (value > limit)
            return FALSE;
        c = getc(f);
    }

    *result = value;
    return value > 0 && isspace(c);
}

rfbOverlay *
rfbLoadOverlay(rfbScreenInfoPtr screen, const char *path)
{
    rfbOverlay *o = NULL;
    const char *base;
    char magic[2];
    size_t size;
    FILE *f;

    f = fopen(path, "rb");
    if (!f) {
        rfbErr("rfbLoadOverlay: %s: %s\n", path, strerror(errno));
        return NULL;
    }

    if (fread(magic, 1, sizeof(magic), f) != sizeof(magic) ||
        memcmp(magic, "P6", 2) != 0) {
        rfbErr("rfbLoadOverlay: %s is not a binary PPM file\n", path);
        goto fail;
    }

    o = (rfbOverlay *)calloc(1, sizeof(rfbOverlay));
    if (!o)
        goto fail;

    if (!readHeaderNumber(f, OVERLAY_MAX_SIDE, &o->width) ||
        !readHeaderNumber(f, OVERLAY_MAX_SIDE, &o->height) ||
        !readHeaderNumber(f, 255, &o->maxval)) {
        rfbErr("rfbLoadOverlay: %s has an unsupported header\n", path);
        goto fail;
    }

    base = strrchr(path, '/');
    o->name = strdup(base ? base + 1 : path);

    size = (size_t)o->width * o->height * 3;
    o->rgb = (unsigned char *)malloc(size);
    if (!o->name || !o->rgb) {
        rfbErr("rfbLoadOverlay: out of memory\n");
        goto fail;
    }

    if (fread(o->rgb, 1, size, f) != size) {
        rfbErr("rfbLoadOverlay: %s is truncated\n", path);
        goto fail;
    }
    fclose(f);

    o->screen = screen;
    INIT_MUTEX(o->mutex);
    rfbLog("Loaded overlay %s (%dx%d)\n", o->name, o->width, o->height);
    return o;

fail:
    if (o) {
        free(o->rgb);
        free(o->name);
        free(o);
    }
    fclose(f);
    return NULL;
}

static uint32_t
scaleSample(int sample, int maxval, int max)
{
    return (uint32_t)(sample < maxval ? sample : maxval) * max / maxval;
}

/* Store one RGB triple in the server's pixel format. */
static void
putPixel(const rfbOverlay *o, char *dst, const unsigned char *rgb)
{
    const rfbPixelFormat *fmt = &o->screen->serverFormat;
    int i, bytes = fmt->bitsPerPixel / 8;
    uint32_t pixel;

    pixel = scaleSample(rgb[0], o->maxval, fmt->redMax) << fmt->redShift;
    pixel |= scaleSample(rgb[1], o->maxval, fmt->greenMax) << fmt->greenShift;
    pixel |= scaleSample(rgb[2], o->maxval, fmt->blueMax) << fmt->blueShift;

    for (i = 0; i < bytes; i++)
        dst[fmt->bigEndian ? bytes - 1 - i : i] = (char)(pixel >> (8 * i));
}

/* Put the covered pixels back. The caller holds o->mutex. */
static void
restoreUnder(rfbOverlay *o)
{
    rfbScreenInfoPtr s = o->screen;
    int j, bpp = s->bitsPerPixel / 8;
    size_t rowBytes;

    if (!o->under)
        return;

    rowBytes = (size_t)o->w * bpp;
    for (j = 0; j < o->h; j++)
        memcpy(s->frameBuffer + (size_t)(o->y + j) * s->paddedWidthInBytes + o->x * bpp,
               o->under + j * rowBytes, rowBytes);

    free(o->under);
    o->under = NULL;
    rfbMarkRectAsModified(s, o->x, o->y, o->x + o->w, o->y + o->h);
}

/*
 * Show the overlay with its top left corner at (left, top), moving it if it is
 * visible already. Returns FALSE if nothing of it is shown.
 */
rfbBool
rfbShowOverlay(rfbOverlay *o, int16_t left, int16_t top)
{
    rfbScreenInfoPtr s = o->screen;
    int x = left, y = top, w = o->width, h = o->height;
    int i, j, bpp = s->bitsPerPixel / 8;
    rfbBool shown = FALSE;

    if (!s->serverFormat.trueColour || !s->frameBuffer) {
        rfbErr("rfbShowOverlay: %s needs a true colour framebuffer\n", o->name);
        return FALSE;
    }

    LOCK(o->mutex);
    restoreUnder(o);

    if (!sraClipRect(&x, &y, &w, &h, 0, 0, s->width, s->height))
        goto out;

    o->under = (char *)malloc((size_t)w * h * bpp);
    if (!o->under) {
        rfbErr("rfbShowOverlay: out of memory\n");
        goto out;
    }

    for (j = 0; j < h; j++) {
        char *row = s->frameBuffer + (size_t)(y + j) * s->paddedWidthInBytes + x * bpp;
        const unsigned char *src =
            o->rgb + ((size_t)(y - top + j) * o->width + (x - left)) * 3;

        memcpy(o->under + (size_t)j * w * bpp, row, (size_t)w * bpp);
        for (i = 0; i < w; i++)
            putPixel(o, row + i * bpp, src + i * 3);
    }

    o->x = x;
    o->y = y;
    o->w = w;
    o->h = h;
    rfbMarkRectAsModified(s, x, y, x + w, y + h);
    shown = TRUE;

out:
    UNLOCK(o->mutex);
    return shown;
}

void
rfbHideOverlay(rfbOverlay *o)
{
    LOCK(o->mutex);
    restoreUnder(o);
    UNLOCK(o->mutex);
}

/* Count the clients that have yet to be sent some part of the overlay. */
int
rfbOverlayPendingClients(rfbOverlay *o)
{
    rfbClientIteratorPtr iterator;
    rfbClientPtr cl;
    sraRegionPtr area = NULL;
    int pending = 0;

    LOCK(o->mutex);
    if (o->under)
        area = sraRgnCreateRect(o->x, o->y, o->x + o->w, o->y + o->h);
    UNLOCK(o->mutex);
    if (!area)
        return 0;

    iterator = rfbGetClientIterator(o->screen);
    while ((cl = rfbClientIteratorNext(iterator))) {
        sraRegionPtr unsent;

        LOCK(cl->updateMutex);
        unsent = sraRgnCreateRgn(cl->modifiedRegion);
        UNLOCK(cl->updateMutex);

        if (sraRgnAnd(unsent, area))
            pending++;
        sraRgnDestroy(unsent);
    }
    rfbReleaseClientIterator(iterator);

    sraRgnDestroy(area);
    return pending;
}

/* Hide and free the overlay, which may be NULL. */
void
rfbFreeOverlay(rfbOverlay *o)
{
    if (!o)
        return;

    rfbHideOverlay(o);
    TINI_MUTEX(o->mutex);
    free(o->name);
    free(o->rgb);
    free(o);
}
