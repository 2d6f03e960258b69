// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives QEMU's monitor each command in turn, then prints the guest's count of
 * instructions. With -n it prints a NIC's counters.
 */
#include <err.h>
#include <string.h>
#include <json.h>

#include "qmp.h"

int main(int argc, char *argv[])
{
	FILE *qmp;

	if (argc < 2)
		errx(2, "usage: QMP-SOCKET [-n NIC | COMMAND...]");
	qmp = qmp_connect(argv[1]);
	if (argc == 4 && strcmp(argv[2], "-n") == 0) {
		puts(json_object_to_json_string(qmp_counters(qmp, argv[3])));
		return 0;
	}
	for (int i = 2; i < argc; i++)
		qmp_monitor(qmp, argv[i]);
	printf("%llu\n", qmp_instructions(qmp));
	return 0;
}
