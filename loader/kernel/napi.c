// SPDX-License-Identifier: GPL-2.0-only
/* Reading and setting threaded NAPI and RPS in sysfs. */
/* musl and the kernel both define struct ethhdr, unless this comes first. */
#include <netinet/ether.h>

#include "kernel/napi.h"

#include <fcntl.h>

#include <bpf/libbpf.h>

#define THREADED "threaded"
#define RPS_CPUS "queues/rx-0/rps_cpus"
#define SECOND_QUEUE "queues/rx-1"

struct attribute {
	char text[4096];
};

/* Empty if it cannot be read. */
static struct attribute read_attribute(int directory, const char *name)
{
	AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	struct attribute value = {};

	if (fd >= 0 && read(fd, value.text, sizeof(value.text) - 1) > 0)
		value.text[strcspn(value.text, "\n")] = '\0';
	return value;
}

/* Another namespace may well have an eth0 with the same ifindex. */
static bool is_directory_of(int directory, const struct device *dev)
{
	const struct attribute ifindex = read_attribute(directory, "ifindex");
	const struct attribute address = read_attribute(directory, "address");
	struct ether_addr mac;

	return strtoul(ifindex.text, NULL, 10) == dev->ifindex &&
	       (!device_is_ethernet(dev) ||
		(ether_aton_r(address.text, &mac) &&
		 memcmp(&mac, dev->mac, ETH_ALEN) == 0));
}

static int open_directory(const struct device *dev)
{
	const struct word path = word_printf("/sys/class/net/%s", dev->name);
	const int directory = open(path.text, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0)
		return errno == ENOENT ? -EXDEV : -errno;
	if (is_directory_of(directory, dev))
		return directory;
	close(directory);
	return -EXDEV;
}

static int write_attribute(const struct device *dev, const char *name,
			   const char *text)
{
	AUTO_CLOSE int directory = open_directory(dev);
	AUTO_CLOSE int fd = -1;

	if (directory < 0)
		return directory;
	fd = openat(directory, name, O_WRONLY | O_CLOEXEC);
	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

static bool is_set(const char *text)
{
	return text[strspn(text, "0,")];
}

int napi_query(const struct device *dev, struct napi_state *napi)
{
	AUTO_CLOSE int directory = open_directory(dev);
	struct attribute rps;

	*napi = (struct napi_state){};
	if (directory < 0)
		return directory;
	napi->threaded = is_set(read_attribute(directory, THREADED).text);
	rps = read_attribute(directory, RPS_CPUS);
	napi->has_rps = *rps.text;
	napi->steered = is_set(rps.text);
	napi->multiqueue = !faccessat(directory, SECOND_QUEUE, F_OK, 0);
	return 0;
}

uint32_t napi_tx_queues(const struct device *dev)
{
	AUTO_CLOSE int directory = open_directory(dev);
	uint32_t count = 0;

	while (directory >= 0 &&
	       !faccessat(directory, word_printf("queues/tx-%u", count).text,
			  F_OK, 0))
		count++;
	return count;
}

int napi_set_threaded(const struct device *dev, bool on)
{
	return write_attribute(dev, THREADED, on ? "1" : "0");
}

char *cpu_mask_text(uint32_t cpus)
{
	const uint32_t words = (cpus + 31) / 32;
	char *text = malloc(words * sizeof(",ffffffff")), *end = text;

	if (!text)
		return NULL;
	end += sprintf(end, "%x", UINT32_MAX >> (32 * words - cpus));
	for (uint32_t i = 1; i < words; i++)
		end = stpcpy(end, ",ffffffff");
	return text;
}

/* The kernel leaves out the CPUs that are offline or isolated. */
int napi_set_rps(const struct device *dev, bool on)
{
	int cpus, error;
	char *mask;

	if (!on)
		return write_attribute(dev, RPS_CPUS, "0");
	cpus = libbpf_num_possible_cpus();
	if (cpus < 0)
		return cpus;
	mask = cpu_mask_text((uint32_t)cpus);
	error = mask ? write_attribute(dev, RPS_CPUS, mask) : -ENOMEM;
	free(mask);
	return error;
}

const char *napi_error_text(int error)
{
	switch (-error) {
	case EXDEV:
		return "/sys is missing or another network namespace's; run xnat by 'ip netns exec', or mount sysfs";
	case EROFS:
		return "/sys is read-only; mount it for writing";
	case EOPNOTSUPP:
		return "its driver has no NAPI (a veth has with GRO or native XDP)";
	default:
		return strerror(-error);
	}
}
