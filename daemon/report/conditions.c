// SPDX-License-Identifier: GPL-2.0
/* Has each group's deciding conditions ranked, and names them. */
#include <ctype.h>

#include "contrast/contrast.h"
#include "perf/branches.h"
#include "report/builder.h"

/* More than a kernel has errnos and drop reasons. */
#define MAX_RANKED_GROUPS 512

static const struct instruction_set *read_code(void *context, place_t place, struct code *code)
{
	const struct builder *builder = context;

	if (builder->stream->source == SOURCE_LBR)
		return NULL;
	return symboliser_code(builder->request->pipeline->symboliser, place, code);
}

static place_t function_at(void *context, place_t place)
{
	const struct builder *builder = context;
	const struct place_name *name =
		symboliser_name(builder->request->pipeline->symboliser, place, false);

	return name ? name->function : PLACE_HIDDEN;
}

/* A result, or a number with a name. Code loads 0 for too many other reasons to follow it. */
static bool is_code(const struct contrast_setting *setting, const struct group *group,
		    const char *name)
{
	bool fits =
		group->word[0] <= UINT32_MAX || (int64_t)group->word[0] == (int32_t)group->word[0];

	return group->word[0] && !group->word[1] && fits &&
	       (setting->by_result || !isdigit((unsigned char)name[0]));
}

/* Debug information names any file that it likes, and any user may read a daemon's replies. */
static const char *source_line(const struct builder *builder, const struct place_name *at)
{
	const struct pipeline *pipeline = builder->request->pipeline;
	enum object_kind kind = objects_get(pipeline->objects, place_object(at->place))->kind;
	bool is_kernels = kind == OBJECT_KERNEL || kind == OBJECT_MODULE;

	if (!pipeline->options.shows_any_source && !(is_kernels && pipeline->options.symbols.live))
		return NULL;
	return symboliser_source_line(pipeline->symboliser, at);
}

static void add_group(struct builder *builder, struct contrast *contrast,
		      const struct contrast_setting *setting, const struct group *group)
{
	struct ranked_condition ranked[CONTRAST_MAX_ROWS];
	struct report_trigger *out = builder->out;
	const char *name = name_group(builder, group);
	size_t count =
		name ? contrast_rank(contrast, group, is_code(setting, group, name), ranked) : 0;

	for (size_t i = 0; i < count; i++) {
		const struct place_name *at = name_place(builder, ranked[i].place);

		out->conditions[out->nr_conditions++] =
			(struct report_condition){ name, at, source_line(builder, at),
						   ranked[i].evidence };
	}
}

static struct contrast_setting setting_of(struct builder *builder)
{
	const struct trigger *trigger = &builder->stream->trigger;

	return (struct contrast_setting){
		.at_return = trigger_is_at_return(trigger),
		.by_result = trigger_is_at_return(trigger) &&
			     (!strcmp(trigger->by, "ret") || !strcmp(trigger->by, "ret.long")),
		.is_unbroken = filter_is_contiguous(builder->stream->recorded) &&
			       filter_is_contiguous(trigger->branches),
		.code = { read_code, function_at, builder },
	};
}

/* For the caller to free, or NULL. */
static struct history *list_histories(const struct table *table)
{
	struct history *histories = calloc(table->used, sizeof(*histories));

	for (uint32_t i = 0; histories && i < table->used; i++)
		histories[i] = histories_get(table, i);
	return histories;
}

void build_contrast(struct builder *builder)
{
	const struct table *groups = &builder->tally->groups;
	const struct contrast_setting setting = setting_of(builder);
	struct history *histories __cleanup(free) = list_histories(&builder->tally->histories);
	struct contrast *contrast __cleanup(contrast_free) =
		histories ? contrast_new(histories, builder->tally->histories.used, &setting) :
			    NULL;
	const void **sorted __cleanup(free) = sorted_rows(groups);
	size_t count = MIN(groups->used, MAX_RANKED_GROUPS);
	struct report_trigger *out = builder->out;

	out->conditions =
		arena_alloc(builder->arena, count * CONTRAST_MAX_ROWS * sizeof(*out->conditions));
	if (!contrast || !sorted || !out->conditions) {
		builder->arena->failed = true;
		return;
	}
	builder->is_prominent = true;
	for (size_t i = 0; i < count; i++)
		add_group(builder, contrast, &setting,
			  &((const struct group_row *)sorted[i])->group);
	out->truncated |= count < groups->used || builder->tally->histories.dropped;
}
