/*
 * pkcs15-report.c: Text report on the certificates of a PKCS #15 card
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#ifdef HAVE_CONFIG_H
#include "config.h"
#endif

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "pkcs15.h"

#define REPORT_MAX_CERTS 32
#define PEM_LINE_LENGTH	 64

#define SC_PKCS15_REPORT_PEM	 0x01
#define SC_PKCS15_REPORT_SKIP_CA 0x02

static const struct sc_object_id oid_common_name = {{2, 5, 4, 3, -1}};
static const struct sc_object_id oid_key_usage = {{2, 5, 29, 15, -1}};

static const struct {
	unsigned int bit;
	const char *name;
} usage_names[] = {
		{SC_X509_DIGITAL_SIGNATURE, "digitalSignature"},
		{SC_X509_NON_REPUDIATION,   "nonRepudiation"  },
		{SC_X509_KEY_ENCIPHERMENT,  "keyEncipherment" },
		{SC_X509_KEY_AGREEMENT,     "keyAgreement"    },
		{SC_X509_KEY_CERT_SIGN,     "keyCertSign"     },
};

static int
report_name(sc_context_t *ctx, FILE *out, const char *title, const u8 *dn, size_t dn_len)
{
	u8 *cn = NULL;
	size_t cn_len = 0;
	int r;

	r = sc_pkcs15_get_name_from_dn(ctx, dn, dn_len, &oid_common_name, &cn, &cn_len);
	if (r == SC_ERROR_ASN1_OBJECT_NOT_FOUND) {
		fprintf(out, "  %s: (no common name)\n", title);
		return SC_SUCCESS;
	}
	LOG_TEST_RET(ctx, r, "Cannot parse distinguished name");

	fprintf(out, "  %s: %.*s\n", title, (int)cn_len, (const char *)cn);
	free(cn);
	return SC_SUCCESS;
}

static void
report_usage(sc_context_t *ctx, FILE *out, struct sc_pkcs15_cert *cert)
{
	unsigned int usage = 0;
	size_t i;

	/* the extension is optional */
	if (sc_pkcs15_get_bitstring_extension(ctx, cert, &oid_key_usage, &usage, NULL) < 0)
		return;

	fputs("  Usage:", out);
	for (i = 0; i < sizeof(usage_names) / sizeof(usage_names[0]); i++) {
		if (usage & usage_names[i].bit)
			fprintf(out, " %s", usage_names[i].name);
	}
	fputc('\n', out);
}

static int
report_key(struct sc_pkcs15_card *p15card, FILE *out, const struct sc_pkcs15_id *id)
{
	sc_context_t *ctx = p15card->card->ctx;
	struct sc_pkcs15_object *key_obj = NULL, *pin_obj = NULL;
	struct sc_pkcs15_prkey_info *key_info;
	struct sc_pkcs15_auth_info *pin_info;
	int r;

	r = sc_pkcs15_find_prkey_by_id(p15card, id, &key_obj);
	if (r == SC_ERROR_OBJECT_NOT_FOUND)
		return SC_SUCCESS;
	LOG_TEST_RET(ctx, r, "Private key lookup failed");

	key_info = (struct sc_pkcs15_prkey_info *)key_obj->data;
	if (key_obj->type == SC_PKCS15_TYPE_PRKEY_RSA)
		fprintf(out, "  Key: RSA, %zu bits\n", key_info->modulus_length);
	else if (key_obj->type == SC_PKCS15_TYPE_PRKEY_EC)
		fprintf(out, "  Key: EC, %zu bits\n", key_info->field_length);

	if (key_obj->auth_id.len == 0)
		return SC_SUCCESS;
	r = sc_pkcs15_find_pin_by_auth_id(p15card, &key_obj->auth_id, &pin_obj);
	LOG_TEST_RET(ctx, r, "Key refers to an unknown PIN");

	/* not every card can tell how many tries are left */
	r = sc_pkcs15_get_pin_info(p15card, pin_obj);
	pin_info = (struct sc_pkcs15_auth_info *)pin_obj->data;
	fprintf(out, "  PIN: %.*s", (int)sizeof(pin_obj->label), pin_obj->label);
	if (r == SC_SUCCESS && pin_info->tries_left >= 0)
		fprintf(out, " (%d tries left)", pin_info->tries_left);
	fputc('\n', out);
	return SC_SUCCESS;
}

static int
report_pem(sc_context_t *ctx, FILE *out, const struct sc_pkcs15_der *der)
{
	size_t pem_len = (der->len + 2) / 3 * 4;
	u8 *pem;
	int r;

	/* line breaks, including the last one, and the terminator */
	pem_len += pem_len / PEM_LINE_LENGTH + 2;
	pem = malloc(pem_len);
	if (pem == NULL)
		LOG_FUNC_RETURN(ctx, SC_ERROR_OUT_OF_MEMORY);

	r = sc_base64_encode(der->value, der->len, pem, pem_len, PEM_LINE_LENGTH);
	if (r == SC_SUCCESS)
		fprintf(out, "-----BEGIN CERTIFICATE-----\n%s-----END CERTIFICATE-----\n", (char *)pem);
	free(pem);
	return r;
}

static int
report_cert(struct sc_pkcs15_card *p15card, FILE *out, struct sc_pkcs15_object *obj, unsigned int flags)
{
	sc_context_t *ctx = p15card->card->ctx;
	struct sc_pkcs15_cert_info *info = (struct sc_pkcs15_cert_info *)obj->data;
	struct sc_pkcs15_cert *cert = NULL;
	char id_hex[SC_PKCS15_MAX_ID_SIZE * 2 + 1];
	int r;

	r = sc_bin_to_hex(info->id.value, info->id.len, id_hex, sizeof(id_hex), 0);
	LOG_TEST_RET(ctx, r, "Cannot format certificate ID");

	r = sc_pkcs15_read_certificate(p15card, info, obj->flags & SC_PKCS15_CO_FLAG_PRIVATE, &cert);
	LOG_TEST_RET(ctx, r, "Cannot read certificate");

	fprintf(out, "Certificate %s\n", id_hex);
	r = report_name(ctx, out, "Subject", cert->subject, cert->subject_len);
	LOG_TEST_GOTO_ERR(ctx, r, "Cannot report subject");
	r = report_name(ctx, out, "Issuer", cert->issuer, cert->issuer_len);
	LOG_TEST_GOTO_ERR(ctx, r, "Cannot report issuer");
	report_usage(ctx, out, cert);
	r = report_key(p15card, out, &info->id);
	LOG_TEST_GOTO_ERR(ctx, r, "Cannot report private key");

	if (flags & SC_PKCS15_REPORT_PEM)
		r = report_pem(ctx, out, &cert->data);
err:
	sc_pkcs15_free_certificate(cert);
	return r;
}

/* Returns the number of certificates written to filename, or an SC_ERROR code. */
int
sc_pkcs15_write_report(struct sc_pkcs15_card *p15card, const char *filename, unsigned int flags)
{
	struct sc_pkcs15_object *objs[REPORT_MAX_CERTS];
	sc_context_t *ctx;
	FILE *out = NULL;
	int r, i, count, written = 0;

	if (p15card == NULL || p15card->card == NULL || filename == NULL)
		return SC_ERROR_INVALID_ARGUMENTS;
	ctx = p15card->card->ctx;
	LOG_FUNC_CALLED(ctx);

	r = sc_lock(p15card->card);
	LOG_TEST_RET(ctx, r, "Cannot lock card");

	r = sc_pkcs15_get_objects(p15card, SC_PKCS15_TYPE_CERT_X509, objs, REPORT_MAX_CERTS);
	LOG_TEST_GOTO_ERR(ctx, r, "Cannot enumerate certificates");
	count = r;

	out = fopen(filename, "w");
	if (out == NULL) {
		sc_log(ctx, "Cannot create '%s': %s", filename, strerror(errno));
		r = SC_ERROR_FILE_NOT_FOUND;
		goto err;
	}

	for (i = 0; i < count; i++) {
		const struct sc_pkcs15_cert_info *info = objs[i]->data;

		if ((flags & SC_PKCS15_REPORT_SKIP_CA) && info->authority)
			continue;
		r = report_cert(p15card, out, objs[i], flags);
		if (r == SC_ERROR_SECURITY_STATUS_NOT_SATISFIED) {
			sc_log(ctx, "Skipping protected certificate %s", sc_pkcs15_print_id(&info->id));
			continue;
		}
		LOG_TEST_GOTO_ERR(ctx, r, "Cannot report certificate");
		written++;
	}
	r = ferror(out) ? SC_ERROR_INTERNAL : written;

err:
	if (out != NULL && fclose(out) != 0 && r >= 0)
		r = SC_ERROR_INTERNAL;
	sc_unlock(p15card->card);
	LOG_FUNC_RETURN(ctx, r);
}
