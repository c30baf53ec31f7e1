// SPDX-License-Identifier: GPL-2.0
/* Each group's deciding conditions, as JSON and in words. */
#include <inttypes.h>

#include "render/json_value.h"
#include "render/text.h"
#include "report/identity.h"

#define TEXT_MAX_GROUPS	    8
#define TEXT_MAX_CONDITIONS 3
/* With fewer snapshots on either side, a perfect split is well within chance. */
#define FEW_SNAPSHOTS 5

static void print_json_row(struct json *json, const struct report_condition *condition)
{
	const struct evidence *evidence = &condition->evidence;
	cJSON *object = cJSON_CreateObject();

	json_add_text(json, object, "group", condition->group);
	json_add_place(json, object, "at", condition->at);
	json_add(json, object, "taken", cJSON_CreateBool(evidence->taken));
	json_add(json, object, "in_group", cJSON_CreateNumber(evidence->in_group));
	if (evidence->elsewhere_snapshots)
		json_add(json, object, "elsewhere", cJSON_CreateNumber(evidence->elsewhere));
	json_add_text(json, object, "basis",
		      evidence->elsewhere_snapshots ? "compared" : "group_only");
	json_add_count(json, object, "snapshots", evidence->snapshots);
	json_add_count(json, object, "elsewhere_snapshots", evidence->elsewhere_snapshots);
	json_add_text(json, object, "role", role_name(evidence->role));
	json_add_text(json, object, "text", condition->text);
	json_print(json, object);
}

void json_print_contrast(struct json *json, const struct report_trigger *trigger,
			 const struct view *view)
{
	size_t printed = 0;

	fputs(",\"contrast\":[", json->out);
	for (size_t i = 0; i < trigger->nr_conditions; i++) {
		if (!view_has_group(view, trigger->conditions[i].group))
			continue;
		if (!json_begin_row(json, printed++))
			break;
		print_json_row(json, &trigger->conditions[i]);
	}
	fputs("]", json->out);
}

static bool is_header(const char *file)
{
	const char *dot = file ? strrchr(file, '.') : NULL;

	return dot && dot[1] == 'h';
}

static void print_place(const struct text_output *output, const struct place_name *at)
{
	char text[PLACE_MAX_TEXT];

	fputs(style(output, BOLD), output->out);
	if (at->file && at->line)
		fprintf(output->out, "%s:%u%s in %s", shorten_file(at->file), at->line,
			style(output, RESET),
			at->inlined_symbol ?:
				at->symbol ?:
					     place_text(at, text));
	else
		fprintf(output->out, "%s%s", place_text(at, text), style(output, RESET));
}

/* 0% and 100% are kept for what they say. */
static unsigned int percent(double share)
{
	return share <= 0 ? 0 : share >= 1 ? 100 : MIN(MAX(100 * share + 0.5, 1), 99);
}

static void print_shares(const struct text_output *output, const struct evidence *evidence)
{
	fprintf(output->out, ", %s in %u%% of these", evidence->taken ? "taken" : "not taken",
		percent(evidence->in_group));
	if (evidence->elsewhere_snapshots)
		fprintf(output->out, " and %u%% of the rest\n", percent(evidence->elsewhere));
	else
		fputs("; not compared, as no other history reaches it\n", output->out);
}

/* A condition in a header's helper means little without the line that uses the helper. */
static void print_source(const struct text_output *output, const struct report_condition *condition)
{
	const struct place_name *at = condition->at;
	const char *file = at->file;

	if (condition->text)
		fprintf(output->out, "      %s%s%s\n", style(output, YELLOW), condition->text,
			style(output, RESET));
	for (uint32_t i = 0; i < at->nr_inlined_in && is_header(file); i++) {
		const struct inlined_caller *caller = &at->inlined_in[i];

		file = caller->file;
		if (file && caller->symbol)
			fprintf(output->out, "      inlined at %s:%u in %s\n", shorten_file(file),
				caller->line, caller->symbol);
	}
}

static void print_grounds(const struct text_output *output, const struct evidence *evidence)
{
	static const char *const roles[] = {
		[ROLE_LEADS_THERE] = "on the way there",
		[ROLE_DIFFERS] = "the groups part here",
		[ROLE_PASSES_ON] = "passes it on",
		[ROLE_AFTERMATH] = "the cause lies further back than the history reaches",
		[ROLE_ORIGIN] = "it begins here",
	};
	uint64_t others = evidence->elsewhere_snapshots;

	fprintf(output->out, "      %s%s; seen in %" PRIu64 " snapshot%s", style(output, DIM),
		roles[evidence->role], evidence->snapshots, plural(evidence->snapshots));
	if (others)
		fprintf(output->out, ", against %" PRIu64 " of other groups", others);
	if (MIN(evidence->snapshots, others ?: FEW_SNAPSHOTS) < FEW_SNAPSHOTS)
		fputs(", which is too few to rely on", output->out);
	fprintf(output->out, "%s\n", style(output, RESET));
}

static void print_condition(const struct text_output *output,
			    const struct report_condition *condition, size_t rank)
{
	if (rank)
		fputs("  then ", output->out);
	else
		fprintf(output->out, "\n%s%s%s: ", style(output, CYAN), condition->group,
			style(output, RESET));
	print_place(output, condition->at);
	print_shares(output, &condition->evidence);
	print_source(output, condition);
	print_grounds(output, &condition->evidence);
}

/* Returns how many groups there have been, shown or not. */
static size_t print_groups(const struct text_output *output, bool of_errors, size_t nr_groups)
{
	const struct report_condition *conditions = output->trigger->conditions;

	for (size_t i = 0, rank = 0; i < output->trigger->nr_conditions; i++) {
		const char *group = conditions[i].group;

		if ((group[0] == '-') != of_errors || !view_has_group(output->view, group))
			continue;
		rank = i && group == conditions[i - 1].group ? rank + 1 : 0;
		nr_groups += !rank;
		if (nr_groups <= TEXT_MAX_GROUPS && rank < TEXT_MAX_CONDITIONS)
			print_condition(output, &conditions[i], rank);
	}
	return nr_groups;
}

void text_print_contrast(const struct text_output *output)
{
	/* Errors are what a reader came for, however rare. */
	size_t nr_groups = print_groups(output, false, print_groups(output, true, 0));

	if (nr_groups > TEXT_MAX_GROUPS)
		fprintf(output->out,
			"\nThe JSON report has the deciding lines of %zu more group%s.\n",
			nr_groups - TEXT_MAX_GROUPS, plural(nr_groups - TEXT_MAX_GROUPS));
}
