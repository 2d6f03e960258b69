// SPDX-License-Identifier: GPL-2.0-only
/* Reading, ageing and replacing the file of kept forwards. */
#include "state/kept.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <ini.h>

#include "config/rules.h"
#include "config/schema.h"
#include "datapath/clock.h"
#include "state/downtime.h"
#include "state/lock.h"
#include "util/report.h"

#define NETNS_DIRECTORY "/run/netns/"

/* When the file was written, in seconds by each clock. */
struct stamp {
	struct word boot;
	uint64_t uptime;
	uint64_t time;
};

struct parser {
	struct settings *forwards;
	struct stamp stamp;
	struct problem problem;
};

static bool is_other_namespace(const char *path)
{
	struct stat status;

	return !stat(path, &status) && status.st_ino != namespace_id();
}

/*
 * Only its name identifies a namespace after a reboot. The system's own needs none.
 * A sandbox such as the service's hides process 1, and is taken to share its network.
 */
static void choose_path(struct kept *kept)
{
	glob_t names CLEANUP(globfree) = {};

	glob(NETNS_DIRECTORY "*", 0, NULL, &names);
	for (size_t i = 0; i < names.gl_pathc; i++) {
		const char *name = names.gl_pathv[i];

		if (access(name, F_OK) || is_other_namespace(name))
			continue;
		snprintf(kept->path, sizeof(kept->path),
			 STATE_DIRECTORY "/forwards@%s",
			 name + strlen(NETNS_DIRECTORY));
		return;
	}
	if (!is_other_namespace("/proc/1/ns/net"))
		SET_TEXT(kept->path, STATE_DIRECTORY "/forwards");
}

/* Empty if it is unknown. */
static struct word boot_id(void)
{
	FILE *file CLEANUP(close_stream) =
		fopen("/proc/sys/kernel/random/boot_id", "re");
	struct word id = {};

	if (file && fgets(id.text, sizeof(id.text), file))
		split_at(id.text, '\n');
	return id;
}

/* Whatever the wall clock says, a former boot ended before this one began. */
static uint32_t seconds_since(const struct stamp *stamp, uint32_t now)
{
	const int64_t wall =
		downtime_between(stamp->time * 1000, wall_clock_ms()) / 1000;

	if (*stamp->boot.text && strcmp(stamp->boot.text, boot_id().text) == 0)
		return now - (uint32_t)MIN(stamp->uptime, now);
	return (uint32_t)MIN(MAX(wall, (int64_t)now), MAX_TIME);
}

static bool read_stamp(const char *text, uint64_t *number,
		       struct problem *problem)
{
	return is_number(text, 0, UINT32_MAX, number) ||
	       refuse(problem, "'%s' is not a number of seconds", text);
}

static bool read_pair(struct parser *parser, const char *name,
		      const char *value)
{
	struct problem *problem = &parser->problem;
	struct rule rule;

	if (strcmp(name, "forward") == 0)
		return forward_read(value, &rule, problem) &&
		       rule_append(parser->forwards, &rule, problem);
	if (strcmp(name, "uptime") == 0)
		return read_stamp(value, &parser->stamp.uptime, problem);
	if (strcmp(name, "time") == 0)
		return read_stamp(value, &parser->stamp.time, problem);
	if (strcmp(name, "boot") != 0)
		return refuse(problem, "'%s' is unknown", name);
	SET_TEXT(parser->stamp.boot.text, value);
	return true;
}

/* inih goes on after an error, but returns the line of the first. */
static int handle_pair(void *ctx, const char *section, const char *name,
		       const char *value)
{
	struct parser *parser = ctx;

	(void)section;
	return *parser->problem.text || read_pair(parser, name, value);
}

static int parse(struct kept *kept, FILE *file)
{
	struct parser parser = { .forwards = kept->forwards };
	const int line = ini_parse_file(file, handle_pair, &parser);
	const uint32_t listed = kept->forwards->rule_count;

	if (ferror(file))
		return fail_with(-errno, "cannot read %s", kept->path);
	if (line)
		return fail(-EINVAL, "%s:%d: %s; correct or delete the file",
			    kept->path, line,
			    *parser.problem.text
				    ? parser.problem.text
				    : "this is not 'name = value'");
	rules_age(kept->forwards, seconds_since(&parser.stamp, kept->now));
	kept->has_expired = kept->forwards->rule_count < listed;
	return 0;
}

int kept_read(struct kept *kept, uint32_t now)
{
	FILE *file CLEANUP(close_stream) = NULL;

	kept->now = now;
	kept->forwards = calloc(1, sizeof(*kept->forwards));
	if (!kept->forwards)
		return fail(-ENOMEM, "out of memory");
	choose_path(kept);
	file = fopen(kept->path, "re");
	if (file)
		return parse(kept, file);
	return errno == ENOENT
		       ? 0
		       : fail_with(-errno, "cannot read %s", kept->path);
}

static void print(const struct kept *kept, FILE *to)
{
	fprintf(to,
		"# 'xnat forward' writes this file. Lifetimes run from the time below.\n"
		"boot = %s\nuptime = %u\ntime = %ju\n",
		boot_id().text, kept->now, (uintmax_t)wall_clock_ms() / 1000);
	for (uint32_t i = 0; i < kept->forwards->rule_count; i++)
		fprintf(to, "forward = %s\n",
			rule_word(&kept->forwards->rules[i]).text);
}

/* The name is fixed, so that killed commands leave one such file at most. */
int kept_stage(struct kept *kept)
{
	FILE *file CLEANUP(close_stream) = NULL;

	if (!*kept->path)
		return fail(
			-EINVAL,
			"--keep needs a name for this network namespace; give it one with 'ip netns attach NAME PID'");
	snprintf(kept->staged, sizeof(kept->staged), STATE_DIRECTORY "/.%s",
		 strrchr(kept->path, '/') + 1);
	/* If this matters, it fails again below, with its cause. */
	mkdir(STATE_DIRECTORY, 0700);
	file = fopen(kept->staged, "we");
	if (file)
		print(kept, file);
	if (!file || fflush(file) || ferror(file) || fsync(fileno(file)))
		return fail_with(-errno, "cannot write %s", kept->path);
	return 0;
}

int kept_commit(struct kept *kept)
{
	AUTO_CLOSE int directory = -1;

	if (!*kept->staged)
		return 0;
	if (rename(kept->staged, kept->path))
		return fail_with(-errno, "cannot replace %s", kept->path);
	*kept->staged = '\0';
	directory = open(STATE_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* Some file systems cannot sync a directory. */
	if (directory < 0 || (fsync(directory) && errno != EINVAL))
		return fail_with(-errno,
				 "%s is written, but may not outlast a crash",
				 kept->path);
	return 0;
}

void kept_close(struct kept *kept)
{
	if (*kept->staged)
		unlink(kept->staged);
	free(kept->forwards);
}

static void rewrite(struct kept *kept)
{
	if (!kept_stage(kept))
		kept_commit(kept);
}

/* The settings may have it too, if they came from `showconf`. */
static bool merge(struct settings *settings, const struct rule *rule,
		  struct rule *same, struct problem *problem)
{
	if (!same)
		return settings_allow_rule(settings, rule, problem) &&
		       rule_add(settings, rule, problem);
	if (same->lifetime)
		same->lifetime = rule->lifetime
					 ? MAX(same->lifetime, rule->lifetime)
					 : 0;
	return true;
}

/* A router must come up even if the file is damaged. */
void kept_merge(struct settings *settings, uint32_t now)
{
	struct kept kept AUTO_KEPT = {};
	uint32_t at = 0;

	if (kept_read(&kept, now)) {
		warn("loading without the kept forwards");
		return;
	}
	for (uint32_t i = 0; i < kept.forwards->rule_count; i++) {
		const struct rule *rule = &kept.forwards->rules[i];
		const bool is_given = rules_contain(settings, rule, &at);
		struct problem problem;

		if (!merge(settings, rule,
			   is_given ? &settings->rules[at] : NULL, &problem))
			warn("a kept forward is left out: %s. To forget it, run 'xnat forward del %s'",
			     problem.text, rule_word(rule).text);
	}
	if (kept.has_expired)
		rewrite(&kept);
}

static bool has_lifetimes(const struct settings *forwards)
{
	for (uint32_t i = 0; i < forwards->rule_count; i++)
		if (forwards->rules[i].lifetime)
			return true;
	return false;
}

void kept_checkpoint(void)
{
	struct kept kept AUTO_KEPT = {};

	if (!kept_read(&kept, clock_seconds()) &&
	    (kept.has_expired || has_lifetimes(kept.forwards)))
		rewrite(&kept);
}
