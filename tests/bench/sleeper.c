// SPDX-License-Identifier: GPL-2.0-only
/*
 * sleeper COUNTER MILLISECONDS: runs on the board, as an ordinary process. From
 * when the number in the file COUNTER moves, and for so long, it sleeps again
 * and again and notes how late it wakes.
 *
 * It prints {} when it is ready, and its report after a line of input.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NAP_US 2000
#define LONGEST_MS 60000

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static uint64_t read_counter(int fd)
{
	char text[24] = "";

	if (pread(fd, text, sizeof(text) - 1, 0) <= 0)
		err(1, "cannot read the counter");
	return strtoull(text, NULL, 10);
}

/* From the last wake, so that being held up between two naps counts too. */
static uint32_t nap(uint64_t *woke)
{
	const uint64_t due = *woke + NAP_US;

	usleep(NAP_US);
	*woke = now_us();
	return (uint32_t)(*woke - due);
}

static int compare(const void *a, const void *b)
{
	const uint32_t left = *(const uint32_t *)a,
		       right = *(const uint32_t *)b;

	return (left > right) - (left < right);
}

int main(int argc, char *argv[])
{
	static uint32_t late[LONGEST_MS * 1000 / NAP_US + 1];
	const uint64_t span_ms = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
	uint64_t quiet, began, woke;
	size_t count = 1;
	int counter;

	if (!span_ms || span_ms > LONGEST_MS)
		errx(2, "usage: COUNTER MILLISECONDS, up to %d", LONGEST_MS);
	counter = open(argv[1], O_RDONLY);
	if (counter < 0)
		err(1, "%s", argv[1]);
	quiet = read_counter(counter);
	puts("{}");
	fflush(stdout);

	woke = now_us();
	do {
		began = woke;
		late[0] = nap(&woke);
	} while (read_counter(counter) == quiet);
	while (woke - began < span_ms * 1000)
		late[count++] = nap(&woke);

	getchar();
	qsort(late, count, sizeof(*late), compare);
	printf("{\"wakes\":%zu,\"p99_us\":%u,\"worst_us\":%u}\n", count,
	       late[(count * 99 + 99) / 100 - 1], late[count - 1]);
	return 0;
}
