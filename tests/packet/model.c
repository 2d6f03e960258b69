// SPDX-License-Identifier: GPL-2.0-only
/* The reference NAT that random traffic is compared with. */
#include "model.h"

static bool is_established(const struct session *session)
{
	return session->answered && session->acknowledged && !session->reset &&
	       !(session->fin_out && session->fin_in);
}

uint32_t session_deadline(const struct session *session)
{
	switch (session->flow.protocol) {
	case IPPROTO_TCP:
		return session->last + (is_established(session) ? 7440 : 240);
	case IPPROTO_UDP:
		return session->last + 300;
	default:
		return session->last + 60;
	}
}

static bool is_live(const struct model *model, const struct session *session)
{
	return model->now <= session_deadline(session);
}

static bool same(struct endpoint a, struct endpoint b)
{
	return a.addr == b.addr && a.port == b.port;
}

/* `near` is the session's inside endpoint, or its outside one. */
static struct session *find(struct model *model, uint8_t protocol,
			    struct endpoint near, struct endpoint remote)
{
	for (size_t i = 0; i < model->count; i++) {
		struct session *session = &model->sessions[i];
		const struct flow *flow = &session->flow;

		if (is_live(model, session) && flow->protocol == protocol &&
		    (same(flow->inside, near) || same(flow->outside, near)) &&
		    flow->remote.addr == remote.addr &&
		    (protocol == IPPROTO_ICMP ||
		     flow->remote.port == remote.port))
			return session;
	}
	return NULL;
}

static void check_port(const struct model *model, const struct flow *flow)
{
	const uint16_t own = flow->inside.port, port = flow->outside.port;
	bool may_change = false;

	for (size_t i = 0; i < model->count; i++) {
		const struct session *session = &model->sessions[i];
		const struct flow *other = &session->flow;
		const bool ours = same(other->inside, flow->inside);

		if (other->protocol != flow->protocol ||
		    session_deadline(session) < model->collected)
			continue;
		/* RFC 4787 REQ-1 and REQ-3: one port each, and never shared. */
		if (is_live(model, session))
			assert_int_equal(other->outside.port == port, ours);
		may_change |= other->outside.port == (ours ? port : own);
	}
	if (!may_change)
		assert_int_equal(port, own);
	/* REQ-3a and REQ-4. */
	assert_int_equal(port < 1024, own < 1024);
	assert_int_equal(port % 2, own % 2);
}

static struct session *open_session(struct model *model,
				    const struct packet *packet, uint16_t port)
{
	const struct flow flow = {
		.protocol = packet->protocol,
		.inside = packet->from,
		.outside = { W, port },
		.remote = packet->to,
	};
	size_t i = 0;

	check_port(model, &flow);
	while (i < model->count &&
	       session_deadline(&model->sessions[i]) >= model->collected)
		i++;
	assert_in_range(i, 0, MODEL_SESSIONS - 1);
	model->count += i == model->count;
	model->sessions[i] = (struct session){ .flow = flow };
	return &model->sessions[i];
}

/* RFC 7857 section 2. */
static void track(struct session *session, uint8_t flags, bool out,
		  uint32_t now)
{
	/* A SYN may be a stray while both ends have the connection open. */
	if (out && flags == SYN &&
	    (!is_established(session) || session->fin_out || session->fin_in))
		*session = (struct session){ .flow = session->flow };
	session->last = now;
	session->reset = flags & RST;
	session->answered |= !out;
	session->acknowledged |= out && !(flags & (SYN | RST));
	session->fin_out |= out && flags & FIN;
	session->fin_in |= !out && flags & FIN;
}

static enum verdict go_out(struct model *model, const struct packet *packet,
			   uint16_t offered, struct prediction *prediction)
{
	const struct packet *quote = packet->quote;
	struct session *session =
		quote ? find(model, quote->protocol, quote->to, quote->from)
		      : find(model, packet->protocol, packet->from, packet->to);

	if (!session) {
		if (quote ||
		    (packet->protocol == IPPROTO_TCP && packet->flags != SYN))
			return DROPPED;
		session = open_session(model, packet, offered);
	}
	if (!quote)
		track(session, packet->flags, true, model->now);
	prediction->packet.from = prediction->quote.to = session->flow.outside;
	return SENT;
}

static enum verdict come_in(struct model *model, const struct packet *packet,
			    struct prediction *prediction)
{
	const struct packet *quote = packet->quote;
	struct session *session =
		quote ? find(model, quote->protocol, quote->from, quote->to)
		      : find(model, packet->protocol, packet->to, packet->from);

	if (packet->to.addr != W)
		return DROPPED;
	if (!session)
		return PASSED;
	if (!quote)
		track(session, packet->flags, false, model->now);
	prediction->packet.to = prediction->quote.from = session->flow.inside;
	return SENT;
}

void model_predict(struct model *model, const struct packet *packet,
		   uint16_t offered, struct prediction *prediction)
{
	*prediction = (struct prediction){ .verdict = SENT, .packet = *packet };
	if (packet->quote) {
		prediction->quote = *packet->quote;
		prediction->packet.quote = &prediction->quote;
	}

	if (packet->bad_ip_checksum)
		prediction->verdict = DROPPED;
	else if (model->nat && packet->link == WAN)
		prediction->verdict = come_in(model, packet, prediction);
	else if (model->nat && next_hop_to(packet->to.addr).link == WAN)
		prediction->verdict =
			go_out(model, packet, offered, prediction);
	if (prediction->verdict == SENT)
		prediction->packet.ttl--;
}
