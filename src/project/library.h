/* What libc, POSIX and some common libraries promise. It is read like a project's own header.
 *
 * A function uses each pointer that it is given, keeps none, and writes through those that are not const.
 *
 * On a function:
 *   allocates(release)   the caller owns the result
 *   size(a), size(a, b)  the result has that many bytes, or their product
 *   unset, zeroed        its bytes are not initialized, or are all 0
 *   fills                it sets each byte of its first argument to its second
 *   fails                it may return null, and the caller must check
 *   searches             it returns null when it finds nothing
 *   result(...)          what it returns: status (0 or -1), count (-1 or more), descriptor, error (0 or a positive
 *                        number), order (zero if equal), mapping (an address or MAP_FAILED), letter (a byte or EOF)
 *   at_most(n)           the result is no more than this argument
 *   returns(p), inside(p)  the result is that argument, or points into it
 *   length(s)            the result is that string's length
 *   external             the result is a number that the input or chance chose
 *   copies(to, from), appends(to, from), prints(to)   it writes a string of any length
 *   pure                 its result is all that it is for
 *   jumps                it may return twice
 * On a parameter:
 *   optional             it may be null
 *   kept                 the function holds on to it
 *   adopted              the function takes it over, unless it fails
 *   released(release)    the function releases it; with moved, only if it succeeds
 *   receives(release)    on success the caller owns what it points to
 *   renews(release)      what it points to is read, and is replaced by something that the caller owns
 *   sized(n), sized(a, b)  that many bytes of it are used
 *   divisor              it must not be zero
 *   handle               it is a descriptor that must be open
 *   locks, unlocks       it is a lock
 *   external             it is filled from the input
 */

#include <alloca.h>
#include <arpa/inet.h>
#include <assert.h>
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/types.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#define NULL ((void *)0)
#define nullptr ((void *)0)
#define bool _Bool
#define true 1
#define false 0
#define TRUE 1
#define FALSE 0
#define EOF (-1)
#define MAP_FAILED ((void *)-1)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295u
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295u
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define SHRT_MIN (-32768)
#define INT8_MIN (-128)
#define INT16_MIN (-32768)
#define INT32_MIN (-2147483647 - 1)
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-9223372036854775807ll - 1)
#define INT64_MIN (-9223372036854775807ll - 1)
#define INT64_MAX 9223372036854775807ll
#define PRId8 "d"
#define PRIu8 "u"
#define PRIx8 "x"
#define PRIX8 "X"
#define PRId16 "d"
#define PRIu16 "u"
#define PRIx16 "x"
#define PRIX16 "X"
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 "lld"
#define PRIi64 "lli"
#define PRIu64 "llu"
#define PRIx64 "llx"
#define PRIX64 "llX"
#define SCNd32 "d"
#define SCNu32 "u"
#define SCNx32 "x"
#define SCNu16 "hu"
#define SCNx16 "hx"
#define SCNu8 "hhu"
#define SCNx8 "hhx"
#define SCNd64 "lld"
#define SCNu64 "llu"
#define SCNx64 "llx"
#define PRIdMAX "jd"
#define PRIuMAX "ju"
#define PRIdPTR "ld"
#define PRIuPTR "lu"
#define PRIxPTR "lx"
#define noreturn _Noreturn
#define __dead _Noreturn
#define __dead2 _Noreturn
#define G_GNUC_NORETURN _Noreturn
#define G_NORETURN _Noreturn
#define assert(holds) ((holds) ? (void)0 : abort())
#define g_assert(holds) assert(holds)
#define g_return_if_fail(holds) do { if (!(holds)) return; } while (0)
#define g_return_val_if_fail(holds, value) do { if (!(holds)) return (value); } while (0)
#define g_return_if_reached() return
#define g_return_val_if_reached(value) return (value)
#define g_new(type, count) ((type *)g_malloc(sizeof(type) * (count)))
#define g_new0(type, count) ((type *)g_malloc0(sizeof(type) * (count)))
#define _Pragma(text)
#define __builtin_expect(value, expected) (value)
#define G_LIKELY(value) (value)
#define G_UNLIKELY(value) (value)
#define va_arg(list, type) ((type)__builtin_va_arg(&list))
#define va_start(list, last) __builtin_va_start(&list)
#define va_copy(to, from) __builtin_va_copy(&to, &from)
#define va_end(list) __builtin_va_end(&list)

typedef signed char int8_t;
typedef unsigned char uint8_t, u_int8_t, u_char, guint8, guchar;
typedef short int16_t;
typedef unsigned short uint16_t, u_int16_t, u_short, guint16;
typedef int int32_t, pid_t, gint, gboolean;
typedef unsigned uint32_t, u_int32_t, u_int, guint, guint32;
typedef long long int64_t, intmax_t;
typedef unsigned long long uint64_t, u_int64_t, uintmax_t;
typedef long ssize_t, ptrdiff_t, intptr_t;
typedef unsigned long size_t, uintptr_t, u_long, gsize;
typedef unsigned wint_t;
typedef char gchar;
typedef void *gpointer;
typedef struct _IO_FILE FILE;
typedef struct __dirstream DIR;

/* Their values differ between systems. */
enum { EPERM = POSITIVE, ENOENT = POSITIVE, EINTR = POSITIVE, EIO = POSITIVE, EBADF = POSITIVE, EAGAIN = POSITIVE, ENOMEM = POSITIVE, EACCES = POSITIVE, EFAULT = POSITIVE, EBUSY = POSITIVE,
       EEXIST = POSITIVE, ENODEV = POSITIVE, ENOTDIR = POSITIVE, EISDIR = POSITIVE, EINVAL = POSITIVE, ENOSPC = POSITIVE, EPIPE = POSITIVE, ERANGE = POSITIVE, ENOSYS = POSITIVE,
       ENOTSUP = POSITIVE, EOPNOTSUPP = POSITIVE, ETIMEDOUT = POSITIVE, EOVERFLOW = POSITIVE, E2BIG = POSITIVE, ENOBUFS = POSITIVE, EMSGSIZE = POSITIVE, EPROTO = POSITIVE,
       ENAMETOOLONG = POSITIVE, EALREADY = POSITIVE, EINPROGRESS = POSITIVE, ENXIO = POSITIVE, ENODATA = POSITIVE, ECANCELED = POSITIVE, ENOTCONN = POSITIVE };

extern int errno;
extern FILE *stdin, *stdout, *stderr;
extern char *optarg;
extern int optind, opterr, optopt, optreset, h_errno, daylight;
extern char **environ, *tzname[];

[[noreturn]] void abort(void);
[[noreturn]] void exit(int status);
[[noreturn]] void _exit(int status);
[[noreturn]] void _Exit(int status);
[[noreturn]] void quick_exit(int status);
[[noreturn]] void pthread_exit([[optional, kept]] void *result);
[[noreturn]] void longjmp(jmp_buf place, int value);
[[noreturn]] void siglongjmp(sigjmp_buf place, int value);
[[noreturn]] void __builtin_unreachable(void);
[[noreturn]] void __builtin_trap(void);
[[noreturn]] void g_assert_not_reached(void);
[[noreturn]] void g_error(const char *format, ...);
[[noreturn, format(printf, 2, 3)]] void err(int status, [[optional]] const char *format, ...);
[[noreturn, format(printf, 2, 3)]] void errx(int status, [[optional]] const char *format, ...);
[[noreturn]] void verr(int status, [[optional]] const char *format, va_list list);
[[noreturn]] void verrx(int status, [[optional]] const char *format, va_list list);
[[jumps]] int setjmp(jmp_buf place);
[[jumps]] int _setjmp(jmp_buf place);
[[jumps]] int sigsetjmp(sigjmp_buf place, int saves);

[[allocates(free), size(size), unset, fails]] void *malloc(size_t size);
[[allocates(free), size(count, size), zeroed, fails]] void *calloc(size_t count, size_t size);
[[allocates(free), size(size), fails]] void *realloc([[optional, released(free), moved]] void *old, size_t size);
[[allocates(free), size(count, size), fails]] void *reallocarray([[optional, released(free), moved]] void *old, size_t count, size_t size);
[[allocates(free), size(size), fails]] void *aligned_alloc(size_t alignment, size_t size);
[[result(error)]] int posix_memalign([[receives(free)]] void **block, size_t alignment, size_t size);
[[size(size)]] void *alloca(size_t size);
[[allocates(free), fails]] char *strdup(const char *text);
[[allocates(free), fails]] char *strndup(const char *text, size_t most);
void free([[optional, released(free)]] void *block);
[[allocates(g_free), size(size)]] void *g_malloc(size_t size);
[[allocates(g_free), size(size)]] void *g_malloc0(size_t size);
[[allocates(g_free)]] char *g_strdup([[optional]] const char *text);
[[allocates(g_free)]] char *g_strndup([[optional]] const char *text, size_t most);
[[allocates(g_free), format(printf, 1, 2)]] char *g_strdup_printf(const char *format, ...);
[[allocates(g_free)]] char *g_strconcat(const char *first, ...);
[[allocates(g_free)]] char *g_build_filename(const char *first, ...);
void g_free([[optional, released(g_free)]] void *block);
[[pure, result(order)]] int g_strcmp0([[optional]] const char *a, [[optional]] const char *b);
[[pure, result(order)]] int g_ascii_strcasecmp(const char *a, const char *b);
[[result(mapping)]] void *mmap([[optional]] void *address, size_t length, int protection, int flags, int fd, off_t offset);
[[result(status)]] int munmap([[optional, kept]] void *address, size_t length);

[[returns(dest)]] void *memcpy([[sized(size)]] void *dest, [[sized(size)]] const void *src, size_t size);
[[returns(dest)]] void *memmove([[sized(size)]] void *dest, [[sized(size)]] const void *src, size_t size);
[[returns(dest), fills]] void *memset([[sized(size)]] void *dest, int value, size_t size);
void bzero([[sized(size)]] void *dest, size_t size);
void explicit_bzero([[sized(size)]] void *dest, size_t size);
[[pure, result(order)]] int memcmp([[sized(size)]] const void *a, [[sized(size)]] const void *b, size_t size);
[[pure, searches, inside(block)]] void *memchr([[sized(size)]] const void *block, int byte, size_t size);
[[pure, length(text)]] size_t strlen(const char *text);
[[pure, at_most(most)]] size_t strnlen(const char *text, size_t most);
[[returns(dest), copies(dest, src)]] char *strcpy(char *dest, const char *src);
[[inside(dest), copies(dest, src)]] char *stpcpy(char *dest, const char *src);
[[returns(dest), appends(dest, src)]] char *strcat(char *dest, const char *src);
[[returns(dest)]] char *strncpy([[sized(size)]] char *dest, const char *src, size_t size);
[[returns(dest)]] char *strncat([[sized(most)]] char *dest, const char *src, size_t most);
size_t strlcpy([[sized(size)]] char *dest, const char *src, size_t size);
size_t strlcat([[sized(size)]] char *dest, const char *src, size_t size);
[[pure, result(order)]] int strcmp(const char *a, const char *b);
[[pure, result(order)]] int strncmp(const char *a, const char *b, size_t most);
[[pure, result(order)]] int strcasecmp(const char *a, const char *b);
[[pure, result(order)]] int strncasecmp(const char *a, const char *b, size_t most);
[[pure, result(order)]] int strcoll(const char *a, const char *b);
[[pure, searches, inside(text)]] char *strchr(const char *text, int letter);
[[pure, searches, inside(text)]] char *strrchr(const char *text, int letter);
[[pure, searches, inside(text)]] char *strstr(const char *text, const char *part);
[[pure, searches, inside(text)]] char *strcasestr(const char *text, const char *part);
[[pure, searches, inside(text)]] char *strpbrk(const char *text, const char *letters);
[[searches, inside(text)]] char *strtok([[optional]] char *text, const char *separators);
[[searches, inside(text)]] char *strtok_r([[optional]] char *text, const char *separators, char **rest);
[[pure]] size_t strspn(const char *text, const char *letters);
[[pure]] size_t strcspn(const char *text, const char *letters);
char *strerror(int number);
[[fails]] char *getenv(const char *name);
[[result(status)]] int setenv(const char *name, const char *value, int overwrite);
[[result(status)]] int unsetenv(const char *name);
int putenv([[kept]] char *setting);
int system([[optional]] const char *command);
void qsort([[optional]] void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

[[pure, external]] int atoi(const char *text);
[[pure, external]] long atol(const char *text);
[[pure, external]] long long atoll(const char *text);
[[pure]] double atof(const char *text);
[[external]] long strtol(const char *text, [[optional]] char **end, int base);
[[external]] unsigned long strtoul(const char *text, [[optional]] char **end, int base);
[[external]] long long strtoll(const char *text, [[optional]] char **end, int base);
[[external]] unsigned long long strtoull(const char *text, [[optional]] char **end, int base);
double strtod(const char *text, [[optional]] char **end);
[[pure, external]] uint32_t ntohl(uint32_t value);
[[pure, external]] uint16_t ntohs(uint16_t value);
[[pure]] uint32_t htonl(uint32_t value);
[[pure]] uint16_t htons(uint16_t value);
[[pure]] int abs(int value);
[[pure]] long labs(long value);
[[external]] int rand(void);
[[pure]] double fabs(double value);
[[pure]] double sqrt(double value);
[[pure]] double pow(double base, double exponent);
[[pure]] double floor(double value);
[[pure]] double ceil(double value);
[[pure]] int isalpha(int letter);
[[pure]] int isalnum(int letter);
[[pure]] int isdigit(int letter);
[[pure]] int isxdigit(int letter);
[[pure]] int isspace(int letter);
[[pure]] int isupper(int letter);
[[pure]] int islower(int letter);
[[pure]] int isprint(int letter);
[[pure]] int toupper(int letter);
[[pure]] int tolower(int letter);
[[pure]] int iscntrl(int letter);
[[pure]] int ispunct(int letter);
[[pure]] int isgraph(int letter);
[[pure]] int isblank(int letter);
[[pure]] long long llabs(long long value);
[[pure]] double acos(double), asin(double), atan(double), acosh(double), asinh(double), atanh(double), cos(double);
[[pure]] double sin(double), tan(double), cosh(double), sinh(double), tanh(double), exp(double), exp2(double);
[[pure]] double expm1(double), log10(double), log1p(double), log2(double), logb(double), cbrt(double), erf(double);
[[pure]] double erfc(double), tgamma(double), nearbyint(double), rint(double), round(double), trunc(double);
[[pure]] double atan2(double, double), hypot(double, double), fmod(double, double), remainder(double, double);
[[pure]] double copysign(double, double), nextafter(double, double), fdim(double, double), fmax(double, double);
[[pure]] double fmin(double, double);
[[pure]] float acosf(float), asinf(float), atanf(float), acoshf(float), asinhf(float), atanhf(float), cosf(float);
[[pure]] float sinf(float), tanf(float), coshf(float), sinhf(float), tanhf(float), expf(float), exp2f(float);
[[pure]] float expm1f(float), log10f(float), log1pf(float), log2f(float), logbf(float), cbrtf(float), erff(float);
[[pure]] float erfcf(float), tgammaf(float), nearbyintf(float), rintf(float), roundf(float), truncf(float);
[[pure]] float fabsf(float), sqrtf(float), floorf(float), ceilf(float), atan2f(float, float), hypotf(float, float);
[[pure]] float fmodf(float, float), remainderf(float, float), copysignf(float, float), nextafterf(float, float);
[[pure]] float fdimf(float, float), fmaxf(float, float), fminf(float, float), powf(float, float);
[[pure]] long double acosl(long double), asinl(long double), atanl(long double), acoshl(long double);
[[pure]] long double asinhl(long double), atanhl(long double), cosl(long double), sinl(long double);
[[pure]] long double tanl(long double), coshl(long double), sinhl(long double), tanhl(long double);
[[pure]] long double expl(long double), exp2l(long double), expm1l(long double), logl(long double);
[[pure]] long double log10l(long double), log1pl(long double), log2l(long double), logbl(long double);
[[pure]] long double cbrtl(long double), erfl(long double), erfcl(long double), tgammal(long double);
[[pure]] long double nearbyintl(long double), rintl(long double), roundl(long double), truncl(long double);
[[pure]] long double fabsl(long double), sqrtl(long double), floorl(long double), ceill(long double);
[[pure]] long double atan2l(long double, long double), hypotl(long double, long double);
[[pure]] long double fmodl(long double, long double), remainderl(long double, long double);
[[pure]] long double copysignl(long double, long double), nextafterl(long double, long double);
[[pure]] long double fdiml(long double, long double), fmaxl(long double, long double);
[[pure]] long double fminl(long double, long double), powl(long double, long double);
[[pure]] intmax_t imaxabs(intmax_t value);
[[pure]] int iswalnum(wint_t), iswalpha(wint_t), iswblank(wint_t), iswcntrl(wint_t), iswdigit(wint_t);
[[pure]] int iswgraph(wint_t), iswlower(wint_t), iswprint(wint_t), iswpunct(wint_t), iswspace(wint_t);
[[pure]] int iswupper(wint_t), iswxdigit(wint_t), wctob(wint_t);
[[pure]] wint_t towlower(wint_t), towupper(wint_t), btowc(int);
[[pure]] double difftime(time_t end, time_t start);
div_t div(int dividend, [[divisor]] int divisor);
ldiv_t ldiv(long dividend, [[divisor]] long divisor);
float strtof(const char *text, [[optional]] char **end);
long double strtold(const char *text, [[optional]] char **end);
[[external]] intmax_t strtoimax(const char *text, [[optional]] char **end, int base);
[[external]] uintmax_t strtoumax(const char *text, [[optional]] char **end, int base);
void srand(unsigned seed);
long random(void);
[[searches, inside(items)]] void *bsearch(const void *key, [[optional]] const void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

[[inside(dest)]] void *mempcpy([[sized(size)]] void *dest, [[sized(size)]] const void *src, size_t size);
[[searches, inside(dest)]] void *memccpy([[sized(size)]] void *dest, const void *src, int stop, size_t size);
[[pure, searches, inside(block)]] void *memrchr([[sized(size)]] const void *block, int byte, size_t size);
[[pure, searches, inside(block)]] void *memmem([[sized(size)]] const void *block, size_t size, [[sized(length)]] const void *part, size_t length);
void bcopy([[sized(size)]] const void *src, [[sized(size)]] void *dest, size_t size);
[[pure, result(order)]] int bcmp([[sized(size)]] const void *a, [[sized(size)]] const void *b, size_t size);
[[inside(dest)]] char *stpncpy([[sized(size)]] char *dest, const char *src, size_t size);
[[pure, inside(text)]] char *strchrnul(const char *text, int letter);
size_t strxfrm([[optional, sized(size)]] char *dest, const char *src, size_t size);
[[pure]] size_t wcslen(const wchar_t *text);
[[pure, result(order)]] int wcscmp(const wchar_t *a, const wchar_t *b);
[[pure, result(order)]] int wcsncmp(const wchar_t *a, const wchar_t *b, size_t most);
[[returns(dest)]] wchar_t *wcscpy(wchar_t *dest, const wchar_t *src);
[[returns(dest)]] wchar_t *wcscat(wchar_t *dest, const wchar_t *src);
[[returns(dest)]] wchar_t *wcsncpy(wchar_t *dest, const wchar_t *src, size_t count);
[[returns(dest)]] wchar_t *wmemset(wchar_t *dest, wchar_t value, size_t count);
[[returns(dest)]] wchar_t *wmemcpy(wchar_t *dest, const wchar_t *src, size_t count);
[[pure, searches, inside(text)]] wchar_t *wcschr(const wchar_t *text, wchar_t letter);
[[allocates(free), fails]] wchar_t *wcsdup(const wchar_t *text);
[[pure, result(order)]] int wcscoll(const wchar_t *a, const wchar_t *b);
[[pure, searches, inside(text)]] wchar_t *wcsrchr(const wchar_t *text, wchar_t letter);
[[pure, searches, inside(text)]] wchar_t *wcsstr(const wchar_t *text, const wchar_t *part);
[[searches, inside(text)]] wchar_t *wcstok([[optional]] wchar_t *text, const wchar_t *separators, wchar_t **rest);
[[searches, inside(dest)]] wchar_t *fgetws(wchar_t *dest, int count, FILE *stream);
wint_t fgetwc(FILE *stream), getwc(FILE *stream), fputwc(wchar_t letter, FILE *stream);
int vswprintf(wchar_t *dest, size_t count, const wchar_t *format, va_list list);
size_t wcsftime(wchar_t *dest, size_t count, const wchar_t *format, const struct tm *time);
char *setlocale(int category, [[optional]] const char *locale);
int raise(int signal);
size_t mbstowcs([[optional]] wchar_t *dest, const char *src, size_t count);
size_t wcstombs([[optional, sized(size)]] char *dest, const wchar_t *src, size_t size);

[[format(printf, 1, 2)]] int printf(const char *format, ...);
[[format(printf, 2, 3)]] int fprintf(FILE *stream, const char *format, ...);
[[format(printf, 2, 3)]] int dprintf([[handle]] int fd, const char *format, ...);
[[format(printf, 2, 3), prints(dest)]] int sprintf(char *dest, const char *format, ...);
[[format(printf, 3, 4)]] int snprintf([[optional, sized(size)]] char *dest, size_t size, const char *format, ...);
[[format(printf, 2, 3), result(count)]] int asprintf([[receives(free)]] char **text, const char *format, ...);
[[format(printf, 2, 3)]] void syslog(int priority, const char *format, ...);
[[format(printf, 1, 2)]] void warn([[optional]] const char *format, ...);
[[format(printf, 1, 2)]] void warnx([[optional]] const char *format, ...);
[[format(printf, 1, 0)]] int vprintf(const char *format, va_list list);
[[format(printf, 2, 0)]] int vfprintf(FILE *stream, const char *format, va_list list);
[[format(printf, 2, 0)]] int vdprintf(int fd, const char *format, va_list list);
[[format(printf, 2, 0)]] int vsprintf(char *dest, const char *format, va_list list);
[[format(printf, 3, 0)]] int vsnprintf([[optional, sized(size)]] char *dest, size_t size, const char *format, va_list list);
[[format(printf, 2, 0), result(count)]] int vasprintf([[receives(free)]] char **text, const char *format, va_list list);
[[format(printf, 2, 0)]] void vsyslog(int priority, const char *format, va_list list);
[[format(scanf, 1, 2), result(count)]] int scanf(const char *format, ...);
[[format(scanf, 2, 3), result(count)]] int fscanf(FILE *stream, const char *format, ...);
[[format(scanf, 2, 3), result(count)]] int sscanf(const char *text, const char *format, ...);
[[format(scanf, 1, 0), result(count)]] int vscanf(const char *format, va_list list);
[[format(scanf, 2, 0), result(count)]] int vfscanf(FILE *stream, const char *format, va_list list);
[[format(scanf, 2, 0), result(count)]] int vsscanf(const char *text, const char *format, va_list list);
[[format(printf, 3, 4)]] int _snprintf([[optional, sized(size)]] char *dest, size_t size, const char *format, ...);
[[format(printf, 3, 4)]] int g_snprintf([[optional, sized(size)]] char *dest, unsigned long size, const char *format, ...);
[[format(printf, 1, 2)]] void g_print(const char *format, ...);
[[format(printf, 1, 2)]] void g_printerr(const char *format, ...);
[[format_arg(1), returns(text)]] char *gettext(const char *text);
[[format_arg(2), returns(text)]] char *dgettext([[optional]] const char *domain, const char *text);
void perror([[optional]] const char *text);

[[allocates(fclose), fails]] FILE *fopen(const char *path, const char *mode);
[[allocates(fclose), fails]] FILE *fdopen([[adopted]] int fd, const char *mode);
[[allocates(fclose), fails]] FILE *tmpfile(void);
[[allocates(pclose), fails]] FILE *popen(const char *command, const char *mode);
[[result(status)]] int fclose([[released(fclose)]] FILE *stream);
int pclose([[released(pclose)]] FILE *stream);
[[at_most(count)]] size_t fread([[sized(size, count), external]] void *dest, size_t size, size_t count, FILE *stream);
[[at_most(count)]] size_t fwrite([[sized(size, count)]] const void *src, size_t size, size_t count, FILE *stream);
[[searches, inside(dest)]] char *fgets([[sized(size)]] char *dest, int size, FILE *stream);
[[searches, inside(dest), prints(dest)]] char *gets(char *dest);
[[result(count)]] ssize_t getline([[renews(free)]] char **line, size_t *size, FILE *stream);
[[result(letter)]] int fgetc(FILE *stream);
[[result(letter)]] int getc(FILE *stream);
[[result(letter)]] int getchar(void);
[[result(letter)]] int getopt(int argc, char *const argv[], const char *options);
[[result(count)]] ssize_t getdelim([[renews(free)]] char **line, size_t *size, int separator, FILE *stream);
[[result(status)]] int fgetpos(FILE *stream, fpos_t *place);
[[result(status)]] int fsetpos(FILE *stream, const fpos_t *place);
[[result(count)]] off_t ftello(FILE *stream);
void clearerr(FILE *stream);
void setbuf(FILE *stream, [[optional, kept]] char *buffer);
int ungetc(int letter, FILE *stream);
int fputc(int letter, FILE *stream);
int putc(int letter, FILE *stream);
int putchar(int letter);
int fputs(const char *text, FILE *stream);
int puts(const char *text);
[[result(status)]] int fflush([[optional]] FILE *stream);
[[result(status)]] int fseek(FILE *stream, long offset, int whence);
[[result(status)]] int fseeko(FILE *stream, off_t offset, int whence);
[[result(count)]] long ftell(FILE *stream);
void rewind(FILE *stream);
int feof(FILE *stream);
int ferror(FILE *stream);
[[inside(stream)]] int fileno(FILE *stream);
int setvbuf(FILE *stream, [[optional, kept]] char *buffer, int mode, size_t size);
[[result(status)]] int remove(const char *path);
[[result(status)]] int rename(const char *old, const char *new);

[[allocates(close), result(descriptor)]] int open(const char *path, int flags, ...);
[[allocates(close), result(descriptor)]] int openat(int folder, const char *path, int flags, ...);
[[allocates(close), result(descriptor)]] int creat(const char *path, mode_t mode);
[[allocates(close), result(descriptor)]] int mkstemp(char *pattern);
[[allocates(close), result(descriptor)]] int socket(int domain, int type, int protocol);
[[allocates(close), result(descriptor)]] int accept([[handle]] int fd, [[optional]] struct sockaddr *address, [[optional]] socklen_t *length);
[[allocates(close), result(descriptor)]] int accept4([[handle]] int fd, [[optional]] struct sockaddr *address, [[optional]] socklen_t *length, int flags);
[[allocates(close), result(descriptor)]] int mkostemp(char *pattern, int flags);
[[allocates(close), result(descriptor)]] int shm_open(const char *name, int flags, mode_t mode);
[[allocates(close), result(descriptor)]] int epoll_create1(int flags);
[[allocates(close), result(descriptor)]] int eventfd(unsigned start, int flags);
[[allocates(close), result(descriptor)]] int inotify_init1(int flags);
[[allocates(close), result(descriptor)]] int timerfd_create(int clock, int flags);
[[result(descriptor)]] int dup([[handle]] int fd);
[[result(descriptor)]] int dup2([[kept]] int old, [[kept]] int new);
[[result(status)]] int close([[released(close)]] int fd);
int closesocket([[released(close)]] int fd);
[[result(count), at_most(size)]] ssize_t read([[handle]] int fd, [[sized(size), external]] void *buffer, size_t size);
[[result(count), at_most(size)]] ssize_t pread([[handle]] int fd, [[sized(size), external]] void *buffer, size_t size, off_t offset);
[[result(count), at_most(size)]] ssize_t write([[handle]] int fd, [[sized(size)]] const void *buffer, size_t size);
[[result(count), at_most(size)]] ssize_t pwrite([[handle]] int fd, [[sized(size)]] const void *buffer, size_t size, off_t offset);
[[result(count), at_most(size)]] ssize_t recv([[handle]] int fd, [[optional, sized(size), external]] void *buffer, size_t size, int flags);
[[result(count), at_most(size)]] ssize_t recvfrom([[handle]] int fd, [[optional, sized(size), external]] void *buffer, size_t size, int flags, [[optional]] struct sockaddr *address, [[optional]] socklen_t *length);
[[result(count), at_most(size)]] ssize_t send([[handle]] int fd, [[optional, sized(size)]] const void *buffer, size_t size, int flags);
[[result(count), at_most(size)]] ssize_t sendto([[handle]] int fd, [[optional, sized(size)]] const void *buffer, size_t size, int flags, [[optional]] const struct sockaddr *address, socklen_t length);
[[result(count), at_most(size)]] ssize_t readlink(const char *path, [[sized(size)]] char *buffer, size_t size);
[[result(count)]] off_t lseek([[handle]] int fd, off_t offset, int whence);
[[result(count)]] int fcntl([[handle]] int fd, int command, ...);
int ioctl([[handle]] int fd, unsigned long request, ...);
[[result(status)]] int bind([[handle]] int fd, const struct sockaddr *address, socklen_t length);
[[result(status)]] int connect([[handle]] int fd, const struct sockaddr *address, socklen_t length);
[[result(status)]] int listen([[handle]] int fd, int backlog);
[[result(status)]] int shutdown([[handle]] int fd, int how);
[[result(status)]] int setsockopt([[handle]] int fd, int level, int name, [[optional, sized(length)]] const void *value, socklen_t length);
[[result(status)]] int getsockopt([[handle]] int fd, int level, int name, [[optional]] void *value, socklen_t *length);
[[result(status)]] int getsockname([[handle]] int fd, struct sockaddr *address, socklen_t *length);
int getaddrinfo([[optional]] const char *host, [[optional]] const char *service, [[optional]] const struct addrinfo *hints, [[receives(freeaddrinfo)]] struct addrinfo **list);
void freeaddrinfo([[optional, released(freeaddrinfo)]] struct addrinfo *list);
[[searches, inside(dest)]] const char *inet_ntop(int family, const void *src, [[sized(size)]] char *dest, socklen_t size);
[[result(count)]] int inet_pton(int family, const char *src, void *dest);
[[result(status)]] int gethostname([[sized(size)]] char *name, size_t size);
[[result(status)]] int pipe(int fds[2]);
[[result(count)]] pid_t fork(void);
[[result(count)]] int poll([[optional]] struct pollfd *fds, nfds_t count, int timeout);
[[result(status)]] int stat(const char *path, struct stat *facts);
[[result(status)]] int lstat(const char *path, struct stat *facts);
[[result(status)]] int fstat([[handle]] int fd, struct stat *facts);
[[result(status)]] int access(const char *path, int mode);
[[result(status)]] int unlink(const char *path);
[[result(status)]] int mkdir(const char *path, mode_t mode);
[[result(status)]] int rmdir(const char *path);
[[result(status)]] int chdir(const char *path);
[[result(status)]] int chmod(const char *path, mode_t mode);
[[result(status)]] int fchmod([[handle]] int fd, mode_t mode);
[[result(status)]] int chown(const char *path, uid_t owner, gid_t group);
[[result(status)]] int fchown([[handle]] int fd, uid_t owner, gid_t group);
[[result(status)]] int symlink(const char *target, const char *path);
[[result(status)]] int ftruncate([[handle]] int fd, off_t length);
[[result(status)]] int fsync([[handle]] int fd);
[[result(status)]] int flock([[handle]] int fd, int operation);
[[result(status)]] int kill(pid_t process, int signal);
[[result(status)]] int setuid(uid_t user);
[[result(status)]] int setgid(gid_t group);
[[result(status)]] int link(const char *old, const char *new);
[[result(status)]] int utimes(const char *path, [[optional]] const struct timeval *times);
[[result(status)]] int truncate(const char *path, off_t length);
[[result(status)]] int fdatasync([[handle]] int fd);
[[result(status)]] int fchdir([[handle]] int fd);
[[result(status)]] int chroot(const char *path);
[[result(status)]] int mkfifo(const char *path, mode_t mode);
[[result(status)]] int unlinkat(int folder, const char *path, int flags);
[[result(status)]] int mkdirat(int folder, const char *path, mode_t mode);
[[result(status)]] int fstatat(int folder, const char *path, struct stat *facts, int flags);
[[result(status)]] int renameat(int old_folder, const char *old, int new_folder, const char *new);
[[result(status)]] int seteuid(uid_t user);
[[result(status)]] int setegid(gid_t group);
[[result(status)]] int getpeername([[handle]] int fd, struct sockaddr *address, socklen_t *length);
[[result(status)]] int socketpair(int domain, int type, int protocol, int fds[2]);
[[result(status)]] int getifaddrs([[receives(freeifaddrs)]] struct ifaddrs **list);
void freeifaddrs([[optional, released(freeifaddrs)]] struct ifaddrs *list);
[[result(count)]] ssize_t readv([[handle]] int fd, const struct iovec *parts, int count);
[[result(count)]] ssize_t writev([[handle]] int fd, const struct iovec *parts, int count);
[[result(count)]] ssize_t sendmsg([[handle]] int fd, const struct msghdr *message, int flags);
[[result(count)]] ssize_t recvmsg([[handle]] int fd, struct msghdr *message, int flags);
[[result(count)]] pid_t waitpid(pid_t process, [[optional]] int *status, int options);
[[result(status)]] int nanosleep(const struct timespec *time, [[optional]] struct timespec *left);
[[result(status)]] int sigaction(int signal, [[optional]] const struct sigaction *new, [[optional]] struct sigaction *old);
[[result(status)]] int sigemptyset(sigset_t *set);
[[result(status)]] int sigaddset(sigset_t *set, int signal);
[[searches, inside(pattern)]] char *mkdtemp(char *pattern);
int isatty([[handle]] int fd);
pid_t getpid(void);
unsigned sleep(unsigned seconds);
int usleep(useconds_t microseconds);
[[searches, inside(buffer)]] char *getcwd([[optional, sized(size)]] char *buffer, size_t size);
[[allocates(closedir), fails]] DIR *opendir(const char *path);
[[allocates(closedir), fails]] DIR *fdopendir([[adopted]] int fd);
[[result(status)]] int closedir([[released(closedir)]] DIR *folder);
[[searches]] struct dirent *readdir(DIR *folder);
[[fails]] struct passwd *getpwnam(const char *name);
[[fails]] struct passwd *getpwuid(uid_t user);
[[fails]] struct group *getgrnam(const char *name);
[[fails]] struct hostent *gethostbyname(const char *name);
time_t time([[optional]] time_t *now);
[[searches]] struct tm *localtime(const time_t *time);
[[searches]] struct tm *gmtime(const time_t *time);
[[searches, inside(parts)]] struct tm *localtime_r(const time_t *time, struct tm *parts);
[[searches, inside(parts)]] struct tm *gmtime_r(const time_t *time, struct tm *parts);
time_t mktime(struct tm *parts);
char *ctime(const time_t *time);
char *asctime(const struct tm *parts);
size_t strftime([[sized(size)]] char *dest, size_t size, const char *format, const struct tm *time);
[[result(status)]] int gettimeofday(struct timeval *now, [[optional]] void *zone);
[[result(status)]] int clock_gettime(clockid_t clock, struct timespec *now);

[[result(error)]] int pthread_create(pthread_t *thread, [[optional]] const pthread_attr_t *attributes, void *(*start)(void *), [[optional, adopted]] void *argument);
[[result(error)]] int pthread_join(pthread_t thread, [[optional]] void **result);
[[result(error)]] int pthread_detach(pthread_t thread);
[[result(error)]] int pthread_cancel(pthread_t thread);
[[result(error)]] int pthread_attr_init(pthread_attr_t *attributes);
[[result(error)]] int pthread_attr_destroy(pthread_attr_t *attributes);
[[result(error)]] int pthread_cond_destroy(pthread_cond_t *condition);
[[result(error)]] int pthread_mutex_init(pthread_mutex_t *mutex, [[optional]] const pthread_mutexattr_t *attributes);
[[result(error)]] int pthread_mutex_destroy(pthread_mutex_t *mutex);
[[result(error)]] int pthread_mutex_lock([[locks]] pthread_mutex_t *mutex);
[[result(error)]] int pthread_mutex_trylock([[kept]] pthread_mutex_t *mutex);
[[result(error)]] int pthread_mutex_unlock([[unlocks]] pthread_mutex_t *mutex);
[[result(error)]] int pthread_rwlock_rdlock([[locks]] pthread_rwlock_t *lock);
[[result(error)]] int pthread_rwlock_wrlock([[locks]] pthread_rwlock_t *lock);
[[result(error)]] int pthread_rwlock_unlock([[unlocks]] pthread_rwlock_t *lock);
[[result(error)]] int pthread_spin_lock([[locks]] pthread_spinlock_t *lock);
[[result(error)]] int pthread_spin_unlock([[unlocks]] pthread_spinlock_t *lock);
[[result(error)]] int pthread_cond_init(pthread_cond_t *condition, [[optional]] const pthread_condattr_t *attributes);
[[result(error)]] int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
[[result(error)]] int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until);
[[result(error)]] int pthread_cond_signal(pthread_cond_t *condition);
[[result(error)]] int pthread_cond_broadcast(pthread_cond_t *condition);
void g_mutex_lock([[locks]] GMutex *mutex);
void g_mutex_unlock([[unlocks]] GMutex *mutex);
void EnterCriticalSection([[locks]] CRITICAL_SECTION *section);
void LeaveCriticalSection([[unlocks]] CRITICAL_SECTION *section);
