// SPDX-License-Identifier: GPL-2.0-only
/* Reading and writing the config file's format. */
#include "config/file.h"

#include <ctype.h>

#include <ini.h>

#include "config/suggest.h"
#include "util/report.h"

#define MAX_FILE_SIZE (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct parser {
	struct settings *settings;
	struct problem *problem;
	const char *next, *end;
	int line;
	int *given_at;
	bool from_file; /* not the text that an instance stored */
	bool name_alone; /* on this line */
	bool failed;
};

static bool is_blank(char c)
{
	return isspace((unsigned char)c) && c != '\n' && c != '\r';
}

/* Takes the next line, less its indent, comment and line ending. */
static size_t take_line(struct parser *parser, const char **start)
{
	const char *c = parser->next, *stop = NULL;

	while (c < parser->end && is_blank(*c))
		c++;
	for (*start = c; c < parser->end && *c != '\n' && *c != '\r'; c++)
		if (!stop && (*c == '#' || *c == ';') &&
		    (c == *start || is_blank(c[-1])))
			stop = c;
	if (!stop)
		stop = c;
	while (stop > *start && is_blank(stop[-1]))
		stop--;

	if (parser->end - c > 1 && c[0] == '\r' && c[1] == '\n')
		c++;
	parser->next = c < parser->end ? c + 1 : c;
	parser->line++;
	return (size_t)(stop - *start);
}

static bool check_line(const struct parser *parser, const char *start,
		       size_t length, size_t max)
{
	struct problem *problem = parser->problem;

	if (length > max)
		return refuse(
			problem,
			"the line is too long: %zu bytes, and the limit is %zu",
			length, max);
	if (memchr(start, '\0', length))
		return refuse(
			problem,
			"the line holds a NUL byte; save the file as UTF-8");
	if (parser->from_file &&
	    memmem(start, length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
		return refuse(
			problem,
			"the line holds a no-break space; type a plain one");
	if (length && *start == '[')
		return refuse(problem,
			      "there are no [sections]; write 'name = value'");
	return true;
}

/*
 * Feeds inih, which would treat an indented line as a continuation and silently
 * truncate a long one. A name alone gets an empty value.
 */
static char *read_line(char *buffer, int size, void *ctx)
{
	struct parser *parser = ctx;
	const char *start;
	size_t length;

	if (parser->failed || parser->next == parser->end)
		return NULL;
	length = take_line(parser, &start);
	parser->failed = !check_line(parser, start, length,
				     (size_t)size - sizeof("=\n"));
	if (parser->failed)
		return NULL;
	parser->name_alone = length && !memchr(start, '=', length) &&
			     !memchr(start, ':', length);
	snprintf(buffer, (size_t)size, "%.*s%s\n", (int)length, start,
		 parser->name_alone ? "=" : "");
	return buffer;
}

static bool is_quoted(const char *value)
{
	return (*value == '"' || *value == '\'') &&
	       strrchr(value, *value) != value;
}

static bool parse_value(const struct parser *parser,
			const struct setting *setting, const char *value)
{
	if (parser->name_alone && !setting->argument)
		value = "yes";
	if (!*value)
		return refuse(parser->problem, "%s needs a value: %s",
			      setting->name, setting->argument ?: "yes or no");
	if (parser->from_file && is_quoted(value))
		return refuse(parser->problem,
			      "%s: write the value without quotes",
			      setting->name);
	return setting_parse(setting, parser->settings, value, parser->problem);
}

static bool parse_pair(struct parser *parser, const char *name,
		       const char *value)
{
	const struct setting *setting = setting_named(name);
	int *given_at;

	if (!*name)
		return refuse(parser->problem,
			      "the name is missing; write 'name = value'");
	if (!setting && strpbrk(name, " \t"))
		return refuse(parser->problem, "'%s': write 'name = value'",
			      name);
	if (!setting)
		return refuse(parser->problem,
			      "unknown setting '%s'; did you mean '%s'?", name,
			      nearest_setting(name));

	given_at = &parser->given_at[setting - setting_table];
	if (*given_at && !setting->type->repeatable)
		return refuse(parser->problem, "%s is already set on line %d",
			      setting->name, *given_at);
	*given_at = parser->line;
	return parse_value(parser, setting, value);
}

static int handle_pair(void *ctx, const char *section, const char *name,
		       const char *value)
{
	struct parser *parser = ctx;

	(void)section;
	parser->failed = !parse_pair(parser, name, value);
	return !parser->failed;
}

static bool parse_text(struct config_file *file, struct settings *settings,
		       const char *text, size_t size, int *line,
		       struct problem *problem)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	struct parser parser = {
		.settings = settings,
		.problem = problem,
		.given_at = file->given_at,
		.from_file = file->path,
		.next = text,
		.end = text + size,
	};

	if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0)
		parser.next += mark;
	*line = ini_parse_stream(read_line, &parser, handle_pair, &parser);
	if (parser.failed) {
		*line = parser.line;
		return false;
	}
	return !*line || refuse(problem, "write 'name = value'");
}

bool settings_parse(struct settings *settings, const char *text, size_t size,
		    int *line, struct problem *problem)
{
	struct config_file file = {};

	return parse_text(&file, settings, text, size, line, problem);
}

static int fail_at(const struct config_file *file, int line,
		   const struct problem *problem)
{
	if (line)
		return fail(-EINVAL, "%s:%d: %s", file->path, line,
			    problem->text);
	return fail(-EINVAL, "%s: %s", file->path, problem->text);
}

static FILE *open_stream(const char *path)
{
	return strcmp(path, "-") == 0 ? fdopen(dup(STDIN_FILENO), "r")
				      : fopen(path, "re");
}

int config_file_read(struct config_file *file, struct settings *settings)
{
	static char text[MAX_FILE_SIZE + 1];
	FILE *stream CLEANUP(close_stream) = open_stream(file->path);
	const size_t size = stream ? fread(text, 1, sizeof(text), stream) : 0;
	struct problem problem;
	int line;

	if (!stream || ferror(stream))
		return fail_with(-errno, "cannot read %s", file->path);
	if (size > MAX_FILE_SIZE)
		return fail(-EFBIG,
			    "%s: the file is too large; the limit is 1 MiB",
			    file->path);
	return parse_text(file, settings, text, size, &line, &problem)
		       ? 0
		       : fail_at(file, line, &problem);
}

int config_file_line(const struct config_file *file,
		     const struct problem *problem)
{
	if (!problem->setting)
		return 0;
	return file->given_at[setting_named(problem->setting) - setting_table];
}

int config_file_validate(const struct config_file *file,
			 const struct settings *settings)
{
	struct problem problem;

	if (settings_validate(settings, &problem))
		return 0;
	return fail_at(file, config_file_line(file, &problem), &problem);
}

int settings_to_text(const struct settings *settings, char *text, size_t size)
{
	FILE *stream = fmemopen(text, size, "w");
	bool fits;

	if (!stream)
		return fail_with(-errno, "cannot write the settings out");
	for (const struct setting *s = setting_table; s->name; s++)
		if (s->origin == XNAT_OUTBOUND)
			s->type->print(s, settings, stream);
	fits = ftell(stream) < (long)size - 1 && !ferror(stream);
	if (fclose(stream) || !fits)
		return fail(-E2BIG,
			    "the settings exceed the limit of %zu bytes",
			    size - 2);
	return 0;
}
