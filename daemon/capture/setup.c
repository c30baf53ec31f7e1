// SPDX-License-Identifier: GPL-2.0
/* Puts a setup that has been prepared in place of the one that is running. */
#include "capture/internal.h"

static bool has_binding(const struct setup *setup, const struct binding *binding)
{
	for (size_t i = 0; i < setup->nr_bindings; i++)
		if (setup->bindings[i] == binding)
			return true;
	return false;
}

struct probe *setup_find_probe(const struct setup *setup, const struct hook *hook)
{
	for (size_t i = 0; i < setup->nr_probes; i++)
		if (hook_equal(setup->probes[i]->plan.hook, hook))
			return setup->probes[i];
	return NULL;
}

void setup_release(struct setup *setup, const struct setup *kept)
{
	for (size_t i = 0; i < setup->nr_probes; i++)
		if (setup_find_probe(kept, &setup->probes[i]->hook) != setup->probes[i])
			probe_free(setup->probes[i]);
	for (size_t i = 0; i < setup->nr_bindings; i++) {
		if (has_binding(kept, setup->bindings[i]))
			continue;
		stream_free(setup->bindings[i]->stream);
		binding_destroy(setup->bindings[i]);
		free(setup->bindings[i]);
	}
	if (kept->recorder != setup->recorder)
		cpu_events_close(setup->recorder);
}

static void route_streams(struct capture *capture, const struct setup *next)
{
	reader_lock(capture->reader);
	/* What is in the ring was recorded under the old filter. */
	reader_flush(capture->reader);
	if (next->recorder)
		reader_set_recording(capture->reader, cpu_events_live(next->recorder));
	for (size_t i = 0; i < next->nr_bindings; i++) {
		struct stream *stream = next->bindings[i]->stream;
		bool is_sample = stream->trigger.kind == TRIGGER_SAMPLE;

		stream->recorded = is_sample ? stream->trigger.branches : next->recorder_filter;
		if (!has_binding(&capture->setup, next->bindings[i]))
			reader_route(capture->reader, next->bindings[i]->slot, stream);
		capture->pipeline->streams[i] = stream;
	}
	capture->pipeline->nr_streams = next->nr_bindings;
	reader_unlock(capture->reader);
}

static void hand_over_gates(struct capture *capture, const struct setup *next)
{
	struct programs *programs = capture->programs;
	const struct setup *old = &capture->setup;

	for (size_t i = 0; i < old->nr_probes; i++) {
		const struct probe *successor = setup_find_probe(next, &old->probes[i]->hook);

		gate_offer(programs, old->probes[i]->plan.gate, successor ? successor->plan.id : 0);
	}
	/* A CPU that has seen no hit in this time is hardly in the middle of one now. */
	if (old->nr_probes)
		wait_for_hits_in_flight();
	for (size_t i = 0; i < old->nr_probes; i++)
		if (!setup_find_probe(next, &old->probes[i]->hook))
			gate_force(programs, old->probes[i]->plan.gate, 0);
	for (size_t i = 0; i < next->nr_probes; i++)
		gate_force(programs, next->probes[i]->plan.gate, next->probes[i]->plan.id);
}

static void retire_old(struct capture *capture, const struct setup *next)
{
	struct setup *old = &capture->setup;

	reader_lock(capture->reader);
	reader_flush(capture->reader);
	collect_hits(capture, old);
	for (size_t i = 0; i < old->nr_bindings; i++)
		if (!has_binding(next, old->bindings[i]))
			reader_route(capture->reader, old->bindings[i]->slot, NULL);
	reader_unlock(capture->reader);

	setup_release(old, next);
	*old = *next;
}

void setup_commit(struct capture *capture, const struct setup *next)
{
	route_streams(capture, next);
	hand_over_gates(capture, next);
	retire_old(capture, next);
	refresh_cpus(capture);
}
