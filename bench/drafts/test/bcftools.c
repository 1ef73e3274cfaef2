/*
    Per-gene summary of variants: number of sites, ts/tv, density and median QUAL.

    The genes are read from a tab-delimited BED file with the columns CHROM,
    BEG, END and NAME. A gene can have multiple non-overlapping regions (exons).
*/

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <inttypes.h>
#include "bcftools.h"
#include "cols.h"
#include "regidx.h"

typedef struct
{
    char *name;
    uint64_t len;           // total length of the gene's regions
    uint32_t nsites, nts, ntv;
    float *qual;            // non-missing QUAL values
    int nqual, mqual;
}
gene_t;

typedef struct _genestats_t
{
    regidx_t *idx;          // the payload is an index to genes
    regitr_t *itr;
    gene_t *genes;
    int ngenes, mgenes;
    uint64_t nmissed;       // sites outside of all genes
}
genestats_t;

static int get_gene_id(genestats_t *gs, const char *name)
{
    // search backwards, the exons of a gene usually come together
    int i;
    for (i=gs->ngenes-1; i>=0; i--)
        if ( !strcmp(gs->genes[i].name,name) ) return i;

    if ( gs->ngenes == gs->mgenes )
    {
        gs->mgenes = gs->mgenes ? 2*gs->mgenes : 64;
        gs->genes  = (gene_t*) realloc(gs->genes, gs->mgenes*sizeof(*gs->genes));
        if ( !gs->genes ) error("Failed to allocate memory for %d genes\n", gs->mgenes);
    }
    gene_t *gene = &gs->genes[gs->ngenes];
    memset(gene, 0, sizeof(*gene));
    gene->name = strdup(name);
    if ( !gene->name ) error("Failed to allocate memory for the gene %s\n", name);
    return gs->ngenes++;
}

static uint32_t parse_coor(const char *str, const char *fname, int iline)
{
    char *tmp;
    long long val = strtoll(str, &tmp, 10);
    if ( tmp==str || *tmp ) error("Could not parse the coordinate \"%s\" at %s:%d\n", str, fname, iline);
    if ( val<0 || val>REGIDX_MAX ) error("The coordinate %lld is out of range at %s:%d\n", val, fname, iline);
    return val;
}

static void read_genes(genestats_t *gs, const char *fname)
{
    FILE *fp = fopen(fname, "r");
    if ( !fp ) error_errno("Failed to open %s", fname);

    cols_t *cols = NULL;
    char *line = NULL;
    size_t mline = 0;
    ssize_t len;
    int iline = 0;
    while ( (len = getline(&line, &mline, fp)) >= 0 )
    {
        iline++;
        while ( len>0 && isspace_c(line[len-1]) ) line[--len] = 0;
        if ( !len || line[0]=='#' ) continue;

        cols = cols_split(line, cols, '\t');
        if ( cols->n < 4 ) error("Expected four columns at %s:%d, found %d\n", fname, iline, cols->n);

        char *chr = cols->off[0];
        if ( !*chr ) error("Empty chromosome name at %s:%d\n", fname, iline);
        uint32_t beg = parse_coor(cols->off[1], fname, iline);
        uint32_t end = parse_coor(cols->off[2], fname, iline);
        if ( end <= beg ) error("Empty or reversed region at %s:%d\n", fname, iline);

        int id = get_gene_id(gs, cols->off[3]);
        gs->genes[id].len += end - beg;
        if ( regidx_push(gs->idx, chr, chr+strlen(chr)-1, beg, end-1, &id) < 0 )
            error("Failed to index the region at %s:%d\n", fname, iline);
    }
    if ( ferror(fp) ) error_errno("Failed to read %s", fname);
    free(line);
    cols_destroy(cols);
    fclose(fp);
}

genestats_t *genestats_init(const char *fname)
{
    genestats_t *gs = (genestats_t*) calloc(1, sizeof(genestats_t));
    if ( !gs ) error("Failed to allocate memory\n");
    gs->idx = regidx_init(NULL, NULL, NULL, sizeof(int), NULL);
    read_genes(gs, fname);
    if ( !gs->ngenes ) error("No genes found in %s\n", fname);
    gs->itr = regitr_init(gs->idx);
    return gs;
}

void genestats_destroy(genestats_t *gs)
{
    if ( !gs ) return;
    int i;
    for (i=0; i<gs->ngenes; i++)
    {
        free(gs->genes[i].name);
        free(gs->genes[i].qual);
    }
    free(gs->genes);
    regitr_destroy(gs->itr);
    regidx_destroy(gs->idx);
    free(gs);
}

// Returns 0,1,2,3 for the alleles A,C,G,T and -1 for anything else
static int allele2int(const char *allele)
{
    static const char acgt[] = "ACGT";
    if ( strlen(allele)!=1 ) return -1;
    const char *ptr = strchr(acgt, toupper_c(allele[0]));
    return ptr ? ptr - acgt : -1;
}

// The position is 0-based, als[0] is REF, missing QUAL is NaN
void genestats_add(genestats_t *gs, const char *chr, uint32_t pos, char **als, int nals, float qual)
{
    if ( !regidx_overlap(gs->idx, chr, pos, pos, gs->itr) )
    {
        gs->nmissed++;
        return;
    }

    int i, nts = 0, ntv = 0;
    int ref = allele2int(als[0]);
    for (i=1; i<nals; i++)
    {
        int alt = allele2int(als[i]);
        if ( ref<0 || alt<0 || ref==alt ) continue;
        if ( abs(ref-alt)==2 ) nts++;
        else ntv++;
    }

    while ( regitr_overlap(gs->itr) )
    {
        gene_t *gene = &gs->genes[regitr_payload(gs->itr,int)];
        gene->nsites++;
        gene->nts += nts;
        gene->ntv += ntv;
        if ( isnan(qual) ) continue;
        if ( gene->nqual >= gene->mqual )
        {
            gene->mqual = 2*gene->mqual + 16;
            gene->qual  = (float*) realloc(gene->qual, sizeof(float)*gene->mqual);
            if ( !gene->qual ) error("Failed to allocate memory for %d values\n", gene->mqual);
        }
        gene->qual[gene->nqual++] = qual;
    }
}

static int cmp_float(const void *aptr, const void *bptr)
{
    float a = *(const float*)aptr, b = *(const float*)bptr;
    return (a > b) - (a < b);
}

// Most sites first, ties by name
static int cmp_gene_ptr(const void *aptr, const void *bptr)
{
    const gene_t *a = *(gene_t* const*)aptr, *b = *(gene_t* const*)bptr;
    if ( a->nsites != b->nsites ) return a->nsites > b->nsites ? -1 : 1;
    return strcmp(a->name, b->name);
}

static double median(float *vals, int n)
{
    qsort(vals, n, sizeof(*vals), cmp_float);
    return n%2 ? vals[n/2] : 0.5*(vals[n/2-1] + vals[n/2]);
}

// Write the ntop genes with most sites, or all if ntop is 0. NULL or "-" is stdout
void genestats_write(genestats_t *gs, const char *fname, int ntop)
{
    int i, is_stdout = !fname || !strcmp(fname,"-");
    FILE *out = is_stdout ? stdout : fopen(fname, "w");
    if ( !out ) error_errno("Failed to create %s", fname);

    // sort pointers, the order of gs->genes is tied to the index
    gene_t **sorted = (gene_t**) malloc(sizeof(*sorted)*gs->ngenes);
    if ( !sorted ) error("Failed to allocate memory for sorting\n");
    for (i=0; i<gs->ngenes; i++) sorted[i] = &gs->genes[i];
    qsort(sorted, gs->ngenes, sizeof(*sorted), cmp_gene_ptr);
    if ( ntop<=0 || ntop>gs->ngenes ) ntop = gs->ngenes;

    fprintf(out, "# Sites outside of genes: %"PRIu64"\n", gs->nmissed);
    fprintf(out, "# [1]Gene\t[2]Length\t[3]Sites\t[4]Sites per kb\t[5]ts/tv\t[6]Median QUAL\n");
    for (i=0; i<ntop; i++)
    {
        gene_t *gene = sorted[i];
        fprintf(out, "%s\t%"PRIu64"\t%"PRIu32"\t%.3f", gene->name, gene->len, gene->nsites, 1e3*gene->nsites/gene->len);
        if ( gene->ntv ) fprintf(out, "\t%.2f", (double)gene->nts/gene->ntv);
        else fputs("\t.", out);
        if ( gene->nqual ) fprintf(out, "\t%.1f\n", median(gene->qual, gene->nqual));
        else fputs("\t.\n", out);
    }
    free(sorted);

    if ( fflush(out)!=0 || ferror(out) ) error_errno("Failed to write %s", is_stdout ? "standard output" : fname);
    if ( !is_stdout && fclose(out)!=0 ) error_errno("Failed to close %s", fname);
}
