// SPDX-License-Identifier: GPL-2.0-only
/* Redrawing the terminal, and waiting for a key or a signal. */
#include "output/terminal.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/signalfd.h>

#include "datapath/clock.h"
#include "util/report.h"

#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

static void set_key_modes(struct terminal *terminal)
{
	struct termios keys = terminal->saved;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = 1;
	keys.c_cc[VTIME] = 0;
	terminal->has_keys = !tcsetattr(STDIN_FILENO, TCSANOW, &keys);
}

int terminal_open(struct terminal *terminal, bool redraws)
{
	sigset_t set = ending_signals();

	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGCONT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	terminal->signal_fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (terminal->signal_fd < 0)
		return fail_with(-errno, "cannot wait for signals");
	terminal->redraws = redraws;
	if (redraws && !tcgetattr(STDIN_FILENO, &terminal->saved))
		set_key_modes(terminal);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->has_keys)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->saved);
	close_fd(&terminal->signal_fd);
}

void terminal_begin(struct terminal *terminal)
{
	terminal->screen = screen_size();
	if (terminal->redraws)
		fputs(HOME, stdout);
	else if (terminal->lines)
		putchar('\n');
	terminal->lines = 0;
}

/* The last row and column stay empty, as writing there may scroll or wrap. */
void terminal_line(struct terminal *terminal, const char *format, ...)
{
	char line[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	terminal->lines++;
	if (!terminal->redraws)
		puts(line);
	else if (terminal->lines < terminal->screen.rows)
		printf("%.*s" CLEAR_LINE "\n",
		       (int)terminal->screen.columns - 1, line);
}

void terminal_end(const struct terminal *terminal)
{
	if (terminal->redraws)
		fputs(CLEAR_BELOW, stdout);
}

/* After a stop, the shell has put its own modes back. */
static bool signal_is_harmless(struct terminal *terminal)
{
	struct signalfd_siginfo info;

	if (read(terminal->signal_fd, &info, sizeof(info)) != sizeof(info) ||
	    info.ssi_signo != SIGCONT)
		return false;
	if (terminal->has_keys)
		set_key_modes(terminal);
	return true;
}

bool terminal_wait(struct terminal *terminal, uint32_t milliseconds)
{
	const uint32_t began = clock_milliseconds();
	struct pollfd ready[] = {
		{ .fd = terminal->signal_fd, .events = POLLIN },
		{ .fd = terminal->has_keys ? STDIN_FILENO : -1,
		  .events = POLLIN },
	};

	for (uint32_t passed = 0; passed < milliseconds;
	     passed = clock_milliseconds() - began) {
		char key;

		if (poll(ready, ARRAY_SIZE(ready),
			 (int)(milliseconds - passed)) <= 0)
			continue;
		if (ready[0].revents
			    ? !signal_is_harmless(terminal)
			    : read(STDIN_FILENO, &key, 1) != 1 || key == 'q')
			return false;
	}
	return true;
}
