// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: table-test [SEED]
 *
 * Opens, answers, closes and ends random flows with the datapath's own code, and compares
 * the table with a list of what must be in it. Time passes only between rounds.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "audit.h"

#include "nat/open.h"
#include "nat/track.h"
#include "table/edit.h"

#define HZ 100
#define TIMEOUT (30 * HZ)
#define MAX_FLOWS 48
#define SLOTS 200
#define BUCKET_BITS 7
#define PORT_BUCKETS 64
#define HOSTS 4
#define HOST_PORTS 12
#define REMOTES 3
#define SESSIONS (HOSTS * HOST_PORTS * REMOTES)
#define MAX_THREADS 4
#define ROUNDS 2500
#define STEPS_PER_ROUND 24

static const struct scenario {
	const char *name;
	uint32_t threads;
	uint32_t ports; /* outside; 0 for all */
} scenarios[] = {
	{ "slots run short", 1, 0 },
	{ "ports run short", 1, 16 },
	{ "slots run short, in four threads", MAX_THREADS, 0 },
	{ "ports run short, in four threads", MAX_THREADS, 16 },
};

/* What the model knows of one TCP connection. */
struct session {
	struct xnat_key key;
	struct xnat_tuple sent;
	enum xnat_flow_state state;
	uint32_t seen;
};

/* Threads share hosts, ports and buckets. Each has a remote port of its own. */
struct worker {
	pthread_t thread;
	struct open_state open;
	uint32_t seed;
	uint32_t opened, refused, displaced;
	struct session sessions[SESSIONS];
};

static const struct scenario *scenario;
static struct worker workers[MAX_THREADS];
static pthread_barrier_t between_rounds;
static struct run now;

#define CREATE(map, type, entries)                                         \
	native_map_create(&(map), BPF_MAP_TYPE_##type, sizeof(*(map).key), \
			  sizeof(*(map).value), entries)
#define CREATE_QUEUE(map)                                                      \
	native_map_create(&(map), BPF_MAP_TYPE_QUEUE, 0, sizeof(*(map).value), \
			  SLOTS)

static void create_maps(void)
{
	CREATE(xnat_flows, ARRAY, SLOTS);
	CREATE(xnat_halves, ARRAY, XNAT_SIDES * SLOTS);
	CREATE(xnat_hot, ARRAY, 1 << BUCKET_BITS);
	CREATE(xnat_bindings, ARRAY, SLOTS);
	CREATE(xnat_ports, ARRAY, PORT_BUCKETS);
	CREATE(xnat_events, ARRAY, 1);
	CREATE(xnat_moved, HASH, SLOTS);
	CREATE(xnat_hosts, HASH, SLOTS);
	CREATE(xnat_totals, HASH, SLOTS);
	CREATE(xnat_own_ports, HASH, 1);
	CREATE_QUEUE(xnat_free);
	CREATE_QUEUE(xnat_unbound);
	CREATE_QUEUE(xnat_finished);
	native_map_create(&xnat_rules, BPF_MAP_TYPE_ARRAY, sizeof(__u32), 1, 0);
}

static void configure(uint32_t seed)
{
	features = (struct xnat_features){
		.nat = true,
		.seed = seed * 0x9e3779b1U | 1,
		.hot_shift = 32 - BUCKET_BITS,
		.port_mask = PORT_BUCKETS - 1,
		.host_flows = MAX_FLOWS / 2,
		.host_share = MAX_FLOWS / 2,
		.host_ports = UINT32_MAX,
		.port_count = scenario->ports,
		.lengths.ports = scenario->ports != 0,
	};
	for (int i = 0; i < XNAT_MAX_PORT_RANGES; i++)
		lists.ports[i].before = INT32_MAX;
	lists.ports[0] =
		(struct xnat_range){ 2000, 2000 + scenario->ports - 1, 0 };
	config = (struct xnat_config){ .second = HZ,
				       .nexthop_lifetime = HZ / 2,
				       .grace_period = HZ / 10 };
	for (int timer = 0; timer < XNAT_TIMERS; timer++)
		config.lifetime[timer] = TIMEOUT;
	table = (struct xnat_table){ .max_flows = MAX_FLOWS,
				     .high_water = 1,
				     .bindings_high_water = 1,
				     .slots = SLOTS };
	journal = (struct xnat_journal){};
	/* The clock wraps on the way. */
	now.now = -(uint32_t)(ROUNDS / 2 * HZ);
}

/* Promise 6: what is established, or newly opened, is never evicted. */
static bool must_be_there(const struct session *session)
{
	const uint32_t idle = now.now - session->seen;

	return session->state == XNAT_ESTABLISHED
		       ? idle <= TIMEOUT
		       : session->state == XNAT_OPENING &&
				 idle <= XNAT_OPENING_SECONDS * HZ;
}

/* Checks the table against the session, and returns whether it has the flow. */
static bool session_find(struct worker *worker, struct session *session,
			 struct flow_ref *ref)
{
	struct xnat_key reply = session->key;
	struct flow_ref back;

	if (!flow_find_live(ref, &now, &session->key)) {
		require(!must_be_there(session));
		worker->displaced +=
			session->state && now.now - session->seen <= TIMEOUT;
		session->state = XNAT_FREE;
		return false;
	}
	require(session->state != XNAT_FREE &&
		now.now - session->seen <= TIMEOUT);
	require(tuple_equal(&ref->half->to, &session->sent));
	reply.tuple = tuple_reversed(&session->sent);
	require(!must_be_there(session) ||
		(flow_find(&back, &reply) && back.flow == ref->flow));
	return true;
}

/* With one thread, a refusal must have its cause in flows that have not finished. */
static void check_refusal(const struct worker *worker,
			  const struct session *refused,
			  enum xnat_outcome outcome)
{
	uint32_t active = 0, of_host = 0, ports = 0;

	for (const struct session *other = worker->sessions;
	     other < worker->sessions + SESSIONS; other++) {
		if (other->state < XNAT_OPENING)
			continue;
		active++;
		of_host += other->key.tuple.saddr == refused->key.tuple.saddr;
		ports |= 1U << ntohs(other->sent.sport) % 32;
	}
	if (outcome == XNAT_DROP_HOST_LIMIT)
		require(of_host >= features.host_flows);
	else if (outcome == XNAT_DROP_NO_PORT)
		require(scenario->ports &&
			(uint32_t)__builtin_popcount(ports) == scenario->ports);
	else
		require(outcome == XNAT_DROP_TABLE_FULL && active >= MAX_FLOWS);
}

/*
 * RFC 4787 REQ-3 and REQ-1, while no port has to pass to another endpoint. An endpoint
 * may get a second port if one CPU opens its flow just as another reclaims its last.
 */
static void check_port(const struct worker *worker, const struct session *new)
{
	for (const struct session *other = worker->sessions;
	     other < worker->sessions + SESSIONS; other++) {
		const bool same_port = other->sent.sport == new->sent.sport;

		if (!must_be_there(other))
			continue;
		if (other->key.tuple.saddr != new->key.tuple.saddr ||
		    other->key.tuple.sport != new->key.tuple.sport)
			require(!same_port);
		else
			require(same_port || scenario->threads > 1);
	}
}

static void session_open(struct worker *worker, struct session *session)
{
	const struct hook_state hook = { .in.role = XNAT_LAN,
					 .out = { .addr = htonl(0xcb007102),
						  .role = XNAT_WAN } };
	struct flow_request request = { .key = session->key,
					.to = session->key.tuple };
	const struct xnat_half *stale = half_find(words_of(&session->key));
	enum xnat_outcome outcome;
	struct flow_ref ref;

	worker->open.in_the_way = stale ? stale->flow : 0;
	worker->open.new.flow.flags = 0;
	outcome = flow_open(&(struct open_ctx){ &now, &hook, NULL, &request,
						&worker->open });
	if (outcome != XNAT_CONTINUE) {
		worker->refused++;
		if (scenario->threads == 1 && !stale)
			check_refusal(worker, session, outcome);
		return;
	}
	worker->opened++;
	*session = (struct session){ session->key, request.to, XNAT_OPENING,
				     now.now };
	require(session_find(worker, session, &ref));
	flow_track_any(&now, &ref, TCP_SYN);
	if (!scenario->ports)
		check_port(worker, session);
}

static void session_step(struct worker *worker, struct session *session)
{
	const uint32_t choice = native_random() % 16;
	struct flow_ref ref;

	if (!session_find(worker, session, &ref)) {
		session_open(worker, session);
	} else if (choice == 0) {
		flow_kill(&ref);
		session->state = XNAT_FREE;
	} else if (choice < 8) {
		flow_track_any(&now, &ref, TCP_RST);
		session->state = XNAT_FINISHED;
		session->seen = now.now;
	} else if (must_be_there(session)) {
		const uint32_t locks = native_locks();

		flow_track_any(&now,
			       &(struct flow_ref){ other_half(&ref), ref.flow },
			       TCP_ACK);
		flow_track_any(&now, &ref, TCP_ACK);
		require(ref.flow->state == XNAT_ESTABLISHED);
		/* Promise 10. */
		require(session->state != XNAT_ESTABLISHED ||
			native_locks() == locks);
		session->state = XNAT_ESTABLISHED;
		session->seen = now.now;
	}
}

static void worker_round(struct worker *worker)
{
	for (int i = 0; i < STEPS_PER_ROUND; i++) {
		session_step(worker,
			     &worker->sessions[native_random() % SESSIONS]);
		/* The monitor's part. */
		table_collect(&now, &worker->open.reclaim,
			      native_random() % SLOTS);
	}
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	native_seed(worker->seed, scenario->threads > 1);
	for (int round = 0; round < ROUNDS; round++) {
		worker_round(worker);
		/* NOLINTNEXTLINE(bugprone-posix-return): it is negative. */
		if (pthread_barrier_wait(&between_rounds) ==
		    PTHREAD_BARRIER_SERIAL_THREAD) {
			audit_table(scenario->threads);
			now.now += HZ / 5 + native_random() % (2 * HZ);
		}
		pthread_barrier_wait(&between_rounds);
	}
	return NULL;
}

static void worker_start(struct worker *worker, uint32_t number, uint32_t seed)
{
	*worker = (struct worker){ .seed = seed + number };
	for (uint32_t i = 0; i < SESSIONS; i++)
		worker->sessions[i].key = (struct xnat_key){
			.tuple = { htonl(0xc0a80110 + i % HOSTS),
				   htonl(0xc6336401 + i / HOSTS % REMOTES),
				   htons(2000 + i / HOSTS / REMOTES),
				   htons(443 + number) },
			.protocol = IPPROTO_TCP,
		};
	require(!pthread_create(&worker->thread, NULL, work, worker));
}

static void expire_everything(void)
{
	struct reclaim reclaim;

	now.now += 2 * TIMEOUT;
	for (uint32_t slot = 1; slot < table.high_water; slot++)
		table_collect(&now, &reclaim, slot);
	audit_table(1);
	require(!table.used);
}

static void run_scenario(uint32_t seed)
{
	create_maps();
	configure(seed);
	pthread_barrier_init(&between_rounds, NULL, scenario->threads);
	for (uint32_t i = 0; i < scenario->threads; i++)
		worker_start(&workers[i], i, seed);
	for (uint32_t i = 0; i < scenario->threads; i++)
		pthread_join(workers[i].thread, NULL);
	pthread_barrier_destroy(&between_rounds);
	expire_everything();
	native_maps_destroy();
	/* It would prove little if nothing had run short. */
	require(workers->opened > ROUNDS && workers->refused &&
		workers->displaced);
	printf("ok   %s: a thread opened %u flows, was refused %u and saw %u give way\n",
	       scenario->name, workers->opened, workers->refused,
	       workers->displaced);
}

int main(int argc, char **argv)
{
	const uint32_t seed = (uint32_t)(argc > 1 ? strtoul(argv[1], NULL, 0)
						  : (unsigned long)time(NULL));
	const size_t count = sizeof(scenarios) / sizeof(*scenarios);

	setlinebuf(stdout);
	printf("seed %u\n", seed);
	for (scenario = scenarios; scenario < scenarios + count; scenario++)
		run_scenario(seed);
	printf("%zu passed, 0 failed\n", count);
	return 0;
}
