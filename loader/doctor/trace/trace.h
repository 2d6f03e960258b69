/* SPDX-License-Identifier: GPL-2.0-only */
/* Following one new connection through the router, step by step. It is never sent. */
#pragma once

#include "config/connection.h"
#include "doctor/doctor.h"

int doctor_trace(struct doctor *doctor, const struct connection *connection);
