// SPDX-License-Identifier: GPL-2.0
/* Puts a setup that has been prepared in place of the one that is running. */
#include "capture/internal.h"

bool setup_has_binding(const struct setup *setup, const struct binding *binding)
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
		if (setup_has_binding(kept, setup->bindings[i]))
			continue;
		binding_destroy(setup->bindings[i]);
		free(setup->bindings[i]);
	}
	if (kept->recorder != setup->recorder)
		cpu_events_close(setup->recorder);
}

void setup_collect_skipped(struct setup *setup)
{
	/* No filter ran, so a skipped hit counts for every trigger on the hook. */
	for (size_t i = 0; i < setup->nr_probes; i++) {
		struct probe *probe = setup->probes[i];
		uint64_t misses = probe_new_misses(probe);

		for (size_t tag = 0; tag < probe->plan.nr_tags; tag++)
			probe->bindings[tag]->skipped += misses;
	}
}

static void hand_over_gates(struct programs *programs, const struct setup *old,
			    const struct setup *next)
{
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

void rig_commit(struct rig *rig)
{
	hand_over_gates(rig->programs, &rig->setup, &rig->next);
	setup_collect_skipped(&rig->setup);
	setup_release(&rig->setup, &rig->next);
	rig->setup = rig->next;
	rig->next = (struct setup){};
}

void rig_abandon(struct rig *rig)
{
	setup_release(&rig->next, &rig->setup);
	rig->next = (struct setup){};
}
