// SPDX-License-Identifier: GPL-2.0-only
/* Gives QEMU's monitor each command in turn, then prints the instruction count. */
#include <err.h>

#include "qmp.h"

int main(int argc, char *argv[])
{
	FILE *qmp;

	if (argc < 2)
		errx(2, "usage: QMP-SOCKET [COMMAND...]");
	qmp = qmp_connect(argv[1]);
	for (int i = 2; i < argc; i++)
		qmp_monitor(qmp, argv[i]);
	printf("%llu\n", qmp_instructions(qmp));
	return 0;
}
