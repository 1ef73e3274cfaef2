/*
SPDX-License-Identifier: EPL-2.0 OR BSD-3-Clause

Messages that the broker publishes on a timer. Each line of the file is:

    <name> <interval in seconds> <qos> <retain|noretain> <topic> [payload]

A payload of the form @path is read from that file.
*/

#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mosquitto_broker_internal.h"
#include "mosquitto/mqtt_protocol.h"

#define SCHEDULE_NAME_MAX 32
#define SCHEDULE_INTERVAL_MAX 604800

struct schedule__entry {
	UT_hash_handle hh;
	char name[SCHEDULE_NAME_MAX+1];
	char *topic;
	char *payload;
	mosquitto_property *properties;
	time_t next_due;
	uint32_t payloadlen;
	uint32_t interval;
	uint8_t qos;
	bool retain;
};

static struct schedule__entry *schedules = NULL;


static void schedule__free_entry(struct schedule__entry *entry)
{
	mosquitto_property_free_all(&entry->properties);
	mosquitto_FREE(entry->topic);
	mosquitto_FREE(entry->payload);
	mosquitto_FREE(entry);
}


static void schedule__free_table(struct schedule__entry **table)
{
	struct schedule__entry *entry, *entry_tmp;

	HASH_ITER(hh, *table, entry, entry_tmp){
		HASH_DELETE(hh, *table, entry);
		schedule__free_entry(entry);
	}
}


static bool schedule__parse_number(const char *token, long min, long max, long *value)
{
	char *endptr;

	if(token == NULL){
		return false;
	}
	*value = strtol(token, &endptr, 10);
	return *endptr == '\0' && *value >= min && *value <= max;
}


static int schedule__set_payload(struct schedule__entry *entry, const char *text)
{
	size_t len;
	int rc;

	if(text[0] == '@'){
		rc = mosquitto_read_file(&text[1], false, &entry->payload, &len);
		if(rc){
			log__printf(NULL, MOSQ_LOG_ERR, "Error: Unable to read payload file %s: %s.", &text[1], mosquitto_strerror(rc));
			return rc;
		}
	}else{
		len = strlen(text);
		entry->payload = mosquitto_strdup(text);
		if(entry->payload == NULL){
			return MOSQ_ERR_NOMEM;
		}
	}

	if(len > MQTT_MAX_PAYLOAD || (db.config->message_size_limit && len > db.config->message_size_limit)){
		return MOSQ_ERR_PAYLOAD_SIZE;
	}
	entry->payloadlen = (uint32_t)len;
	return MOSQ_ERR_SUCCESS;
}


static int schedule__parse_line(struct schedule__entry **table, char *line)
{
	struct schedule__entry *entry;
	char *name, *retain, *topic, *payload;
	char *saveptr = NULL;
	long interval, qos;
	int rc;

	name = strtok_r(line, " \t", &saveptr);
	if(name == NULL || strlen(name) > SCHEDULE_NAME_MAX
			|| !schedule__parse_number(strtok_r(NULL, " \t", &saveptr), 1, SCHEDULE_INTERVAL_MAX, &interval)
			|| !schedule__parse_number(strtok_r(NULL, " \t", &saveptr), 0, 2, &qos)){

		return MOSQ_ERR_INVAL;
	}
	retain = strtok_r(NULL, " \t", &saveptr);
	if(retain == NULL || (strcmp(retain, "retain") && strcmp(retain, "noretain"))){
		return MOSQ_ERR_INVAL;
	}
	topic = strtok_r(NULL, " \t", &saveptr);
	if(mosquitto_pub_topic_check(topic) != MOSQ_ERR_SUCCESS){
		return MOSQ_ERR_INVAL;
	}
	if(mosquitto_validate_utf8(topic, (int)strlen(topic))
			|| mosquitto_validate_utf8(name, (int)strlen(name))){

		return MOSQ_ERR_MALFORMED_UTF8;
	}
	payload = mosquitto_trimblanks(strtok_r(NULL, "", &saveptr));

	HASH_FIND(hh, *table, name, strlen(name), entry);
	if(entry){
		return MOSQ_ERR_ALREADY_EXISTS;
	}

	entry = mosquitto_calloc(1, sizeof(struct schedule__entry));
	if(entry == NULL){
		return MOSQ_ERR_NOMEM;
	}
	strcpy(entry->name, name);
	entry->interval = (uint32_t)interval;
	entry->qos = (uint8_t)qos;
	entry->retain = !strcmp(retain, "retain");
	entry->next_due = db.now_s + interval;
	entry->topic = mosquitto_strdup(topic);
	if(entry->topic == NULL){
		rc = MOSQ_ERR_NOMEM;
		goto error;
	}
	if(payload){
		rc = schedule__set_payload(entry, payload);
		if(rc){
			goto error;
		}
	}
	rc = mosquitto_property_add_string_pair(&entry->properties, MQTT_PROP_USER_PROPERTY, "schedule", name);
	if(rc){
		goto error;
	}

	HASH_ADD_KEYPTR(hh, *table, entry->name, strlen(entry->name), entry);
	return MOSQ_ERR_SUCCESS;

error:
	schedule__free_entry(entry);
	return rc;
}


/* On failure the schedules already loaded stay in force. */
int schedule__load(const char *path)
{
	struct schedule__entry *table = NULL;
	FILE *fptr;
	char *buf, *line;
	int buflen = 1000;
	int lineno = 0;
	int rc = MOSQ_ERR_SUCCESS;

	fptr = mosquitto_fopen(path, "rt", false);
	if(fptr == NULL){
		log__printf(NULL, MOSQ_LOG_ERR, "Error: Unable to open schedule file %s: %s.", path, strerror(errno));
		return MOSQ_ERR_ERRNO;
	}

	/* mosquitto_fgets() grows this with the C library's realloc(). */
	buf = malloc((size_t)buflen);
	if(buf == NULL){
		fclose(fptr);
		return MOSQ_ERR_NOMEM;
	}

	while(mosquitto_fgets(&buf, &buflen, fptr)){
		lineno++;
		line = mosquitto_trimblanks(buf);
		if(line[0] == '\0' || line[0] == '#'){
			continue;
		}
		rc = schedule__parse_line(&table, line);
		if(rc){
			log__printf(NULL, MOSQ_LOG_ERR, "Error: Bad schedule at %s:%d: %s.", path, lineno, mosquitto_strerror(rc));
			break;
		}
	}
	if(rc == MOSQ_ERR_SUCCESS && !feof(fptr)){
		log__printf(NULL, MOSQ_LOG_ERR, "Error: Unable to read all of schedule file %s.", path);
		rc = MOSQ_ERR_INVAL;
	}
	free(buf);
	fclose(fptr);

	if(rc){
		schedule__free_table(&table);
		return rc;
	}
	schedule__free_table(&schedules);
	schedules = table;
	return MOSQ_ERR_SUCCESS;
}


static int schedule__publish(const struct schedule__entry *entry)
{
	mosquitto_property *properties = NULL;
	int rc;

	rc = mosquitto_property_copy_all(&properties, entry->properties);
	if(rc){
		return rc;
	}
	rc = db__messages_easy_queue(NULL, entry->topic, entry->qos, entry->payloadlen, entry->payload,
			entry->retain, MSG_EXPIRY_INFINITE, &properties);
	mosquitto_property_free_all(&properties);

	return rc == MOSQ_ERR_NO_SUBSCRIBERS ? MOSQ_ERR_SUCCESS : rc;
}


void schedule__check(void)
{
	struct schedule__entry *entry, *entry_tmp;
	int rc;

	HASH_ITER(hh, schedules, entry, entry_tmp){
		if(db.now_s < entry->next_due){
			continue;
		}
		entry->next_due = db.now_s + entry->interval;
		rc = schedule__publish(entry);
		if(rc){
			log__printf(NULL, MOSQ_LOG_WARNING, "Warning: Schedule %s failed: %s.", entry->name, mosquitto_strerror(rc));
		}
	}
}


void schedule__cleanup(void)
{
	schedule__free_table(&schedules);
}
