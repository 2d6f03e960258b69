// SPDX-License-Identifier: GPL-2.0-only
/* Gives QEMU's monitor each command in turn, then prints a NIC's counters. */
#include <err.h>
#include <json.h>

#include "qmp.h"

int main(int argc, char *argv[])
{
	FILE *qmp;

	if (argc < 3)
		errx(2, "usage: QMP-SOCKET NIC [COMMAND...]");
	qmp = qmp_connect(argv[1]);
	for (int i = 3; i < argc; i++)
		qmp_monitor(qmp, argv[i]);
	puts(json_object_to_json_string(qmp_counters(qmp, argv[2])));
	return 0;
}
