// SPDX-License-Identifier: GPL-2.0-only
/* Settings as text, there and back. */
#include "config/file.h"

#include "unit.h"

static const char canonical[] = "lan = eth0\n"
				"lan = a#b=c\n"
				"wan = ppp0\n"
				"mode = generic\n"
				"no-nat = yes\n"
				"stateless = yes\n"
				"max-flows = 8388608\n"
				"udp-timeout = 1s\n"
				"tcp-timeout = 14d\n"
				"tcp-transitory-timeout = 61m\n"
				"icmp-timeout = 25h\n";

static struct settings parsed(const char *text)
{
	struct settings settings;
	struct problem problem;
	int line;

	settings_init(&settings);
	if (!settings_parse(&settings, text, strlen(text), &line, &problem))
		fail_msg("line %d: %s", line, problem.text);
	return settings;
}

static void assert_bytes_refused(const char *text, size_t size, int at,
				 const char *reason)
{
	struct settings settings;
	struct problem problem;
	int line;

	settings_init(&settings);
	assert_false(settings_parse(&settings, text, size, &line, &problem));
	assert_contains(problem.text, reason);
	assert_int_equal(line, at);
}

static void assert_refused(const char *text, int at, const char *reason)
{
	assert_bytes_refused(text, strlen(text), at, reason);
}

TEST(every_setting_survives_the_round_trip)
{
	const struct settings settings = parsed(canonical);
	char start[64];

	assert_string_equal(text_of(&settings), canonical);
	for (const struct setting *s = setting_table; s->name; s++) {
		snprintf(start, sizeof(start), "%s = ", s->name);
		assert_contains(canonical, start);
	}
}

TEST(empty_text_leaves_the_defaults)
{
	const struct settings settings = parsed("");

	assert_string_equal(text_of(&settings), "mode = auto\n"
						"udp-timeout = 5m\n"
						"tcp-timeout = 124m\n"
						"tcp-transitory-timeout = 4m\n"
						"icmp-timeout = 1m\n");
}

TEST(layout_and_comments_do_not_matter)
{
	const struct settings settings = parsed("\xef\xbb\xbf# a router\r\n"
						"\r\n"
						"LAN=a, b ; inside\r"
						"\t  wan\t=  c   # outside\n"
						"  no-nat\n"
						"; stateless\n"
						"max-flows = 7");

	assert_contains(text_of(&settings), "lan = a\nlan = b\nwan = c\n"
					    "mode = auto\nno-nat = yes\n"
					    "max-flows = 7\n");
}

TEST(first_error_is_reported_with_its_line)
{
	assert_refused("\n# note\r\nmode = fast\nbogus = 1\n", 3,
		       "mode: 'fast'");
	assert_refused(
		"lan = a\nudp-timout = 5\n", 2,
		"unknown setting 'udp-timout'; did you mean 'udp-timeout'?");
	assert_refused("mode = tc\n\nmode = tc\n", 3,
		       "mode is already set on line 1");
	assert_refused("lan = a\nwan = a\n", 2, "a is named twice");
	assert_refused("max-flows\n", 1, "max-flows needs a value");
	assert_refused("mode tc\n", 1, "write 'name = value'");
	assert_refused("\n[nat]\n", 2, "no [sections]");
}

TEST(nul_byte_is_refused)
{
	static const char text[] = "lan = a\nwan = b\0c\n";

	assert_bytes_refused(text, sizeof(text) - 1, 2, "NUL byte");
}

/* Wherever the limit lies, a line is read whole or refused. */
TEST(long_line_is_never_cut)
{
	char text[1024];
	int refused = 0;

	for (int width = 1; width < 1000; width++) {
		const int size = snprintf(text, sizeof(text),
					  "max-flows =%*d\n", width, 12);
		struct settings settings = {};
		struct problem problem;
		int line;

		if (settings_parse(&settings, text, (size_t)size, &line,
				   &problem)) {
			assert_int_equal(settings.max_flows, 12);
		} else {
			assert_contains(problem.text, "too long");
			refused++;
		}
	}
	assert_in_range(refused, 1, 900);
}

TEST(text_that_does_not_fit_is_refused)
{
	const struct settings settings = parsed(canonical);
	char text[sizeof(canonical) + 1];
	int error;

	assert_int_equal(settings_to_text(&settings, text, sizeof(text)), 0);
	assert_string_equal(text, canonical);
	capture_start();
	error = settings_to_text(&settings, text, strlen(canonical));
	assert_contains(capture_end(), "exceed the limit");
	assert_int_equal(error, -E2BIG);
}
