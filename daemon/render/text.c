// SPDX-License-Identifier: GPL-2.0
/* A report for a person to read: ranked paths, each told in the order in which it ran. */
#include <inttypes.h>

#include "base/text.h"
#include "render/contrast.h"
#include "render/terminal.h"
#include "render/text.h"
#include "report/identity.h"

#define MAX_GROUPS  20
#define MAX_EDGES   10
#define LINE_COLUMN 68 /* where file:line starts, unless the names push it on */

static double share(const struct page *page, uint64_t count)
{
	return 100.0 * count / MAX(page->trigger->totals.snapshots, 1);
}

static void end_with_line(const struct page *page, int column, const struct place_name *place)
{
	if (place && place->file && place->line)
		fprintf(page->out, "%*s%s%s:%u%s", MAX(LINE_COLUMN - column, 2), "",
			style(page, DIM), shorten_file(place->file), place->line,
			style(page, RESET));
	fputc('\n', page->out);
}

static void print_branch(const struct page *page, const char *margin, int indent,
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

	column = fprintf(page->out, "%s", margin);
	fputs(style(page, branch->type == BRANCH_COND ? YELLOW : DIM), page->out);
	column += fprintf(page->out, "%-8s", branch_type_name(branch->type));
	fputs(style(page, RESET), page->out);
	column += fprintf(page->out, " %*s%s -> %s", 2 * indent, "", from, to);
	end_with_line(page, column, branch->from);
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

static void print_branches(const struct page *page, const struct report_path *path)
{
	int indent = starting_indent(path);

	for (int i = path->nr_branches - 1; i >= 0;) {
		struct loop loop = find_loop(path->branches, i);

		if (loop.times > 1)
			fprintf(page->out, "  loop, %d times:\n", loop.times);
		for (int n = 0; n < loop.length * loop.times; n++, i--) {
			if (n < loop.length)
				print_branch(page, loop.times > 1 ? "  | " : "    ", indent,
					     &path->branches[i]);
			indent += depth_change(path->branches[i].type);
		}
	}
}

static void print_frames(const struct page *page, const struct report_path *path)
{
	char text[PLACE_MAX_TEXT];

	if (!path_is_stack(path) && path->nr_frames)
		fputs("  call stack of its latest hit:\n", page->out);
	for (int i = path->nr_frames - 1, indent = 0; i >= 0; i--, indent++)
		end_with_line(page,
			      fprintf(page->out, "    %*s%s", indent, "",
				      place_text(path->frames[i], text)),
			      path->frames[i]);
}

static void print_path(const struct page *page, const struct report_path *path)
{
	fprintf(page->out, "\n%s%5.1f%%  %" PRIu64 " hit%s%s", style(page, BOLD),
		share(page, path->count), path->count, plural(path->count), style(page, RESET));
	if (path->group)
		fprintf(page->out, "  %s%s%s", style(page, CYAN), path->group, style(page, RESET));
	fprintf(page->out, "  at %s  %spath %016" PRIx64 "%s\n", path->site, style(page, DIM),
		path->id, style(page, RESET));
	if (path->interrupted)
		fputs("    (an interrupt hid what came before)\n", page->out);
	print_branches(page, path);
	print_frames(page, path);
}

static void print_paths(const struct page *page)
{
	const struct report_trigger *trigger = page->trigger;
	size_t printed = 0, total = page->view->group ? 0 : trigger->nr_distinct_paths;

	for (size_t i = 0; i < trigger->nr_paths; i++) {
		if (!view_has_group(page->view, trigger->paths[i].group))
			continue;
		total += !!page->view->group;
		if (view_is_full(page->view, printed))
			continue;
		print_path(page, &trigger->paths[i]);
		printed++;
	}
	if (total > printed)
		fprintf(page->out, "\n%zu rarer path%s not shown; raise the limit to see more.\n",
			total - printed, plural(total - printed));
	if (trigger->max_undercount)
		fprintf(page->out,
			"\nThe table of paths filled, so a count may be up to %" PRIu64
			" too low.\n",
			trigger->max_undercount);
}

static void print_groups(const struct page *page)
{
	const struct report_trigger *trigger = page->trigger;
	uint64_t captured = MAX(trigger->hits[OUTCOME_CAPTURED], 1);

	if (trigger->nr_groups)
		fprintf(page->out, "\nby %s:\n", trigger->trigger.by);
	for (size_t i = 0; i < MIN(trigger->nr_groups, MAX_GROUPS); i++)
		fprintf(page->out, "%5.1f%%  %8" PRIu64 "  %s%s%s\n",
			100.0 * trigger->groups[i].count / captured, trigger->groups[i].count,
			style(page, CYAN), trigger->groups[i].name, style(page, RESET));
	if (trigger->nr_groups > MAX_GROUPS)
		fprintf(page->out, "and %zu rarer groups\n", trigger->nr_groups - MAX_GROUPS);
}

/* Samples stop the code at any point, so their story is in the edges more than in the paths. */
static void print_edges(const struct page *page)
{
	const struct report_trigger *trigger = page->trigger;
	size_t printed = 0;

	for (size_t i = 0; i < trigger->nr_edges && printed < MAX_EDGES; i++) {
		char margin[64];

		if (!view_has_group(page->view, trigger->edges[i].group))
			continue;
		if (!printed++)
			fputs("\nmost frequent branches:\n", page->out);
		snprintf(margin, sizeof(margin), "%5.1f%%  ",
			 100.0 * trigger->edges[i].count / trigger->totals.branches);
		print_branch(page, margin, 0, &trigger->edges[i].branch);
	}
}

static void print_heading(const struct page *page)
{
	const struct report_trigger *trigger = page->trigger;
	bool stacks = trigger->source == SOURCE_CALLSTACK;

	fprintf(page->out, "%s%s%s: %" PRIu64 " %s%s from source %s", style(page, BOLD),
		trigger->trigger.name, style(page, RESET), trigger->totals.snapshots,
		stacks ? "call stack" : "snapshot", plural(trigger->totals.snapshots),
		source_name(trigger->source));
	if (trigger->totals.snapshots)
		fputs(stacks ? ", outermost caller first" : ", oldest branch first", page->out);
	fputc('\n', page->out);
	if (trigger->failure)
		fprintf(page->out, "not attached: %s\n", trigger->failure);
}

static void print_hits(const struct page *page)
{
	const struct report_trigger *trigger = page->trigger;

	fprintf(page->out, "\nhits: %" PRIu64 " captured", trigger->hits[OUTCOME_CAPTURED]);
	for (int outcome = 0; outcome < OUTCOME_CAPTURED; outcome++)
		fprintf(page->out, ", %" PRIu64 " %s", trigger->hits[outcome],
			outcome_name(outcome));
	fputc('\n', page->out);
	if (missed_note(trigger))
		fprintf(page->out, "(%s)\n", missed_note(trigger));
}

void text_report(FILE *out, const struct report *report, const struct view *view)
{
	for (size_t i = 0; i < report->nr_triggers; i++) {
		struct page page = { out, view, &report->triggers[i] };
		enum trigger_kind kind = page.trigger->trigger.kind;

		if (i)
			fputs("\n\n", out);
		print_heading(&page);
		text_print_contrast(&page);
		print_groups(&page);
		if (kind == TRIGGER_SAMPLE || kind == TRIGGER_RECORDING)
			print_edges(&page);
		print_paths(&page);
		print_hits(&page);
	}
}
