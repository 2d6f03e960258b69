// SPDX-License-Identifier: GPL-2.0-only
/* Has no program: loading it creates the maps that the other objects share. */
#include "table/maps.h"

char LICENSE[] SEC("license") = "GPL";
