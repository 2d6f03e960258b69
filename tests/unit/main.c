// SPDX-License-Identifier: GPL-2.0-only
/* Usage: unit-test [PATTERN] */
#include <sys/mman.h>

#include "config/file.h"
#include "unit.h"

static struct CMUnitTest tests[256];
static size_t test_count;
static int real_stderr;

void test_add(const char *name, CMUnitTestFunction function)
{
	assert_in_range(test_count, 0, ARRAY_SIZE(tests) - 1);
	tests[test_count++] =
		(struct CMUnitTest){ .name = name, .test_func = function };
}

void check_contains(const char *text, const char *part, const char *file,
		    int line)
{
	if (strstr(text, part))
		return;
	print_error("\"%s\" lacks \"%s\"\n", text, part);
	_fail(file, line);
}

void capture_start(void)
{
	AUTO_CLOSE int fd = memfd_create("stderr", 0);

	real_stderr = dup(STDERR_FILENO);
	assert_return_code(dup2(fd, STDERR_FILENO), errno);
}

const char *capture_end(void)
{
	static char text[1024];
	const ssize_t size = pread(STDERR_FILENO, text, sizeof(text) - 1, 0);

	dup2(real_stderr, STDERR_FILENO);
	close_fd(&real_stderr);
	assert_return_code(size, errno);
	text[size < 0 ? 0 : size] = '\0';
	return text;
}

const char *text_of(const struct settings *settings)
{
	static char text[1 << 16];
	FILE *stream = fmemopen(text, sizeof(text), "w");

	settings_print(settings, stream);
	assert_int_equal(fclose(stream), 0);
	return text;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL)
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}
