// SPDX-License-Identifier: GPL-2.0
/* A report for a person to read: ranked paths, each told in the order in which it ran. */
#include <inttypes.h>

#include "base/text.h"
#include "render/text.h"
#include "report/identity.h"

#define MAX_GROUPS  20
#define MAX_EDGES   10
#define LINE_COLUMN 68 /* where file:line starts, unless the names push it on */

static double share(const struct text_output *output, uint64_t count)
{
	return 100.0 * count / MAX(output->trigger->totals.snapshots, 1);
}

static void end_with_line(const struct text_output *output, int column,
			  const struct place_name *place)
{
	if (place && place->file && place->line)
		fprintf(output->out, "%*s%s%s:%u%s", MAX(LINE_COLUMN - column, 2), "",
			style(output, DIM), shorten_file(place->file), place->line,
			style(output, RESET));
	fputc('\n', output->out);
}

static void print_branch(const struct text_output *output, const char *margin, int indent,
			 const struct report_branch *branch)
{
	char from[PLACE_MAX_TEXT], to[PLACE_MAX_TEXT];
	int column;

	place_text(branch->from, from);
	place_text(branch->to, to);
	if (same_function(branch->from, branch->to))
		snprintf(to, sizeof(to), "+0x%" PRIx64, branch->to->offset);
	else if (branch->to && !place_is_mapped(branch->to->place))
		text_append(to, sizeof(to), " (no code there)");

	column = fprintf(output->out, "%s", margin);
	fputs(style(output, branch->type == BRANCH_COND ? YELLOW : DIM), output->out);
	column += fprintf(output->out, "%-8s", branch_type_name(branch->type));
	fputs(style(output, RESET), output->out);
	column += fprintf(output->out, " %*s%s -> %s", 2 * indent, "", from, to);
	end_with_line(output, column, branch->from);
}

static int depth_change(enum branch_type type)
{
	switch (type) {
	case BRANCH_CALL:
	case BRANCH_IND_CALL:
	case BRANCH_SYSCALL:
	case BRANCH_IRQ:
	case BRANCH_TRAP:
	case BRANCH_FAULT:
		return 1;
	case BRANCH_RET:
	case BRANCH_ERET:
		return -1;
	default:
		return 0;
	}
}

static bool same_place(const struct place_name *a, const struct place_name *b)
{
	return (a ? a->place : PLACE_HIDDEN) == (b ? b->place : PLACE_HIDDEN);
}

static bool same_branch(const struct report_branch *a, const struct report_branch *b)
{
	return same_place(a->from, b->from) && same_place(a->to, b->to);
}

/* A stretch of @length branches that ran @times in a row. */
struct loop {
	int length;
	int times;
};

/* The loop that starts at branches[@oldest] and covers the most of what came after. */
static struct loop find_loop(const struct report_branch *branches, int oldest)
{
	struct loop best = { 1, 1 };

	for (int length = 1; 2 * length <= oldest + 1; length++) {
		int next = oldest - length, times;

		while (next >= 0 && same_branch(&branches[next], &branches[next + length]))
			next--;
		times = (oldest - next) / length;
		if (times > 1 && times * length > best.times * best.length)
			best = (struct loop){ length, times };
	}
	return best;
}

/* A path can return from functions that it never saw called, so it need not start leftmost. */
static int starting_indent(const struct report_path *path)
{
	int depth = 0, lowest = 0;

	for (int i = path->nr_branches - 1; i > 0; i--) {
		depth += depth_change(path->branches[i].type);
		lowest = MIN(lowest, depth);
	}
	return -lowest;
}

static void print_branches(const struct text_output *output, const struct report_path *path)
{
	int indent = starting_indent(path);

	for (int i = path->nr_branches - 1; i >= 0;) {
		struct loop loop = find_loop(path->branches, i);

		if (loop.times > 1)
			fprintf(output->out, "  loop, %d times:\n", loop.times);
		for (int n = 0; n < loop.length * loop.times; n++, i--) {
			if (n < loop.length)
				print_branch(output, loop.times > 1 ? "  | " : "    ", indent,
					     &path->branches[i]);
			indent += depth_change(path->branches[i].type);
		}
	}
}

static void print_frames(const struct text_output *output, const struct report_path *path)
{
	char text[PLACE_MAX_TEXT];

	if (!path_is_stack(path) && path->nr_frames)
		fputs("  call stack of its latest hit:\n", output->out);
	for (int i = path->nr_frames - 1, indent = 0; i >= 0; i--, indent++)
		end_with_line(output,
			      fprintf(output->out, "    %*s%s", indent, "",
				      place_text(path->frames[i], text)),
			      path->frames[i]);
}

static void print_path(const struct text_output *output, const struct report_path *path)
{
	fprintf(output->out, "\n%s%5.1f%%  %" PRIu64 " hit%s%s", style(output, BOLD),
		share(output, path->count), path->count, plural(path->count), style(output, RESET));
	if (path->group)
		fprintf(output->out, "  %s%s%s", style(output, CYAN), path->group,
			style(output, RESET));
	fprintf(output->out, "  at %s  %spath %016" PRIx64 "%s\n", path->site, style(output, DIM),
		path->id, style(output, RESET));
	if (path->interrupted)
		fputs("    (an interrupt hid what came before)\n", output->out);
	print_branches(output, path);
	print_frames(output, path);
}

static void print_paths(const struct text_output *output)
{
	const struct report_trigger *trigger = output->trigger;
	size_t printed = 0, total = output->view->group ? 0 : trigger->nr_distinct_paths;

	for (size_t i = 0; i < trigger->nr_paths; i++) {
		if (!view_has_group(output->view, trigger->paths[i].group))
			continue;
		total += !!output->view->group;
		if (view_is_full(output->view, printed))
			continue;
		print_path(output, &trigger->paths[i]);
		printed++;
	}
	if (total > printed)
		fprintf(output->out, "\n%zu rarer path%s not shown; raise the limit to see more.\n",
			total - printed, plural(total - printed));
	if (trigger->max_undercount)
		fprintf(output->out,
			"\nThe table of paths filled, so a count may be up to %" PRIu64
			" too low.\n",
			trigger->max_undercount);
}

static void print_groups(const struct text_output *output)
{
	const struct report_trigger *trigger = output->trigger;
	uint64_t captured = MAX(trigger->hits[OUTCOME_CAPTURED], 1);

	if (trigger->nr_groups)
		fprintf(output->out, "\nby %s:\n", trigger->trigger.by);
	for (size_t i = 0; i < MIN(trigger->nr_groups, MAX_GROUPS); i++)
		fprintf(output->out, "%5.1f%%  %8" PRIu64 "  %s%s%s\n",
			100.0 * trigger->groups[i].count / captured, trigger->groups[i].count,
			style(output, CYAN), trigger->groups[i].name, style(output, RESET));
	if (trigger->nr_groups > MAX_GROUPS)
		fprintf(output->out, "and %zu rarer groups\n", trigger->nr_groups - MAX_GROUPS);
}

/* Samples stop the code at any point, so their story is in the edges more than in the paths. */
static void print_edges(const struct text_output *output)
{
	const struct report_trigger *trigger = output->trigger;
	size_t printed = 0;

	for (size_t i = 0; i < trigger->nr_edges && printed < MAX_EDGES; i++) {
		char margin[64];

		if (!view_has_group(output->view, trigger->edges[i].group))
			continue;
		if (!printed++)
			fputs("\nmost frequent branches:\n", output->out);
		snprintf(margin, sizeof(margin), "%5.1f%%  ",
			 100.0 * trigger->edges[i].count / trigger->totals.branches);
		print_branch(output, margin, 0, &trigger->edges[i].branch);
	}
}

static void print_heading(const struct text_output *output)
{
	const struct report_trigger *trigger = output->trigger;
	bool stacks = trigger->source == SOURCE_CALLSTACK;

	fprintf(output->out, "%s%s%s: %" PRIu64 " %s%s from source %s", style(output, BOLD),
		trigger->trigger.name, style(output, RESET), trigger->totals.snapshots,
		stacks ? "call stack" : "snapshot", plural(trigger->totals.snapshots),
		source_name(trigger->source));
	if (trigger->totals.snapshots)
		fputs(stacks ? ", outermost caller first" : ", oldest branch first", output->out);
	fputc('\n', output->out);
	if (trigger->failure)
		fprintf(output->out, "not attached: %s\n", trigger->failure);
}

static void print_hits(const struct text_output *output)
{
	const struct report_trigger *trigger = output->trigger;

	fprintf(output->out, "\nhits: %" PRIu64 " captured", trigger->hits[OUTCOME_CAPTURED]);
	for (int outcome = 0; outcome < OUTCOME_CAPTURED; outcome++)
		fprintf(output->out, ", %" PRIu64 " %s", trigger->hits[outcome],
			outcome_name(outcome));
	fputc('\n', output->out);
	if (missed_note(trigger))
		fprintf(output->out, "(%s)\n", missed_note(trigger));
}

void text_report(FILE *out, const struct report *report, const struct view *view)
{
	for (size_t i = 0; i < report->nr_triggers; i++) {
		struct text_output output = { out, view, &report->triggers[i] };

		if (i)
			fputs("\n\n", out);
		print_heading(&output);
		text_print_contrast(&output);
		print_groups(&output);
		if (output.trigger->trigger.kind->is_sampled)
			print_edges(&output);
		print_paths(&output);
		print_hits(&output);
	}
}
