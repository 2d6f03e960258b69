// SPDX-License-Identifier: GPL-2.0-only
/* Wrapping lines, and rounding numbers. */
#include "output/text.h"

#include <ctype.h>
#include <sys/ioctl.h>

#define CONTINUATION " \\"

/* Up to the last space that fits. Only a word that fills a line is cut. */
static size_t line_length(const char *text, size_t room, bool is_command)
{
	const char *space;

	if (strlen(text) <= room)
		return strlen(text);
	if (is_command)
		room -= strlen(CONTINUATION);
	space = memrchr(text, ' ', room + 1);
	return space && space != text ? (size_t)(space - text) : room;
}

/* An interface's name may hold a terminal's escapes. */
static void print_line(FILE *to, int indent, const char *text, size_t length,
		       bool is_command)
{
	fprintf(to, "%*s", indent, "");
	for (size_t i = 0; i < length; i++)
		fputc(iscntrl((unsigned char)text[i]) ? '?' : text[i], to);
	if (is_command && text[length])
		fputs(text[length] == ' ' ? CONTINUATION : "\\", to);
	fputc('\n', to);
}

size_t paragraph_print(FILE *to, struct paragraph form, const char *text)
{
	int indent = form.indent;
	size_t lines = 0;

	for (; *text; lines++) {
		const size_t length =
			line_length(text, (size_t)(CONSOLE_COLUMNS - indent),
				    form.is_command);

		if (to)
			print_line(to, indent, text, length, form.is_command);
		text += length;
		indent = *text == ' ' ? form.hanging : 0;
		text += strspn(text, " ");
	}
	return lines;
}

struct screen_size screen_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return (struct screen_size){};
	/* A serial console does not know its own. */
	return (struct screen_size){ size.ws_col ?: 80, size.ws_row ?: 24 };
}

struct word rounded_word(uint64_t number)
{
	const char *prefix = "kMGTPE";
	double value = (double)number / 1000;
	struct word word = {};

	if (number < 1000) {
		word_add(&word, "%u", (unsigned int)number);
		return word;
	}
	for (; value >= 999.5; prefix++)
		value /= 1000;
	word_add(&word, "%.*f%c", (value < 99.95) + (value < 9.995), value,
		 *prefix);
	return word;
}
