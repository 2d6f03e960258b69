// SPDX-License-Identifier: GPL-2.0-only
/* The hosts, which are network namespaces, and their ports. */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "traffic.h"

static struct host hosts[16];
static struct port ports[512];
static size_t host_count, port_count;

static void write_sysctl(const char *name, const char *value)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/sys/net/ipv4/%s", name);
	fd = (int)must(open(path, O_WRONLY), path);
	must(write(fd, value, strlen(value)), path);
	close(fd);
}

/* Whether these timers have fired would depend on the speed of the machine. */
static void stop_timers(void)
{
	write_sysctl("tcp_max_tw_buckets", "0");
	write_sysctl("ipfrag_time", "600");
}

static struct host *lookup(const char *name)
{
	for (size_t i = 0; i < host_count; i++)
		if (!strcmp(hosts[i].name, name))
			return &hosts[i];
	return NULL;
}

static struct host *add(const char *name, const char *netns)
{
	struct host *host;
	char path[64];

	if (host_count == ARRAY_SIZE(hosts))
		errx(EXIT_BROKEN, "too many hosts");
	host = &hosts[host_count++];
	snprintf(host->name, sizeof(host->name), "%s", name);
	snprintf(path, sizeof(path), "/run/netns/%s", netns);
	host->netns = (int)must(open(path, O_RDONLY), path);
	host_enter(host);
	write_sysctl("ping_group_range", "0 0");
	stop_timers();
	return host;
}

void host_define(const char *name, const char *netns, struct in_addr address)
{
	struct host *host = lookup(name);

	if (!host)
		host = add(name, netns);
	host->address = address;
}

const struct host *host_find(const char *name)
{
	const struct host *host = lookup(name);

	if (!host)
		errx(EXIT_BROKEN, "there is no host %s", name);
	return host;
}

void host_enter(const struct host *host)
{
	must(setns(host->netns, CLONE_NEWNET), "setns");
}

struct port *port_get(const struct host *host, int protocol, uint16_t number,
		      const char *name)
{
	struct port *port;

	for (port = ports; port < ports + port_count; port++)
		if (port->host == host && port->protocol == protocol &&
		    port->number == number)
			return port;
	if (port_count++ == ARRAY_SIZE(ports))
		errx(EXIT_BROKEN, "too many ports");
	*port = (struct port){
		.host = host, .protocol = protocol, .number = number, .fd = -1
	};
	snprintf(port->name, sizeof(port->name), "%s", name);
	return port;
}

struct port *port_next_open(struct port *port)
{
	for (port = port ? port + 1 : ports; port < ports + port_count; port++)
		if (port->fd >= 0)
			return port;
	return NULL;
}

void set_option(int fd, int level, int name, int value)
{
	must(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}
