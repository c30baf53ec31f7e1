// SPDX-License-Identifier: GPL-2.0
/* Timelines, snapshots and diffs as JSON. */
#include <inttypes.h>

#include "render/json.h"
#include "render/json_value.h"

int json_timeline(FILE *out, const char *name, const struct excerpt *excerpt)
{
	cJSON *object = cJSON_CreateObject(), *list;
	struct json json = { .out = out };

	json_add_text(&json, object, "name", name);
	list = json_add(&json, object, "intervals", cJSON_CreateArray());
	for (size_t i = 0; i < excerpt->nr_intervals; i++) {
		const struct interval *interval = &excerpt->intervals[i];

		json_add_hits(&json,
			      json_add_period(&json, list, NULL, &interval->start, &interval->end),
			      interval->hits);
	}
	json_print(&json, object);
	return json_finish(&json);
}

static void add_address(struct json *json, cJSON *place, uint64_t address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	if (address && cJSON_IsObject(place))
		json_add_text(json, place, "address", text);
}

static void add_branches(struct json *json, cJSON *object, const struct whole_snapshot *snapshot)
{
	cJSON *list = json_add(json, object, "branches", cJSON_CreateArray());

	for (uint32_t i = 0; i < snapshot->nr_branches; i++) {
		const struct whole_branch *branch = &snapshot->branches[i];
		cJSON *item = json_add(json, list, NULL, cJSON_CreateObject());

		json_add_branch_members(json, item, &branch->branch);
		add_address(json, cJSON_GetObjectItem(item, "from"), branch->from_address);
		add_address(json, cJSON_GetObjectItem(item, "to"), branch->to_address);
		json_add(json, item, "mispredicted", cJSON_CreateBool(branch->mispredicted));
		if (branch->cycles)
			json_add_count(json, item, "cycles", branch->cycles);
	}
}

static void add_frames(struct json *json, cJSON *object, const struct whole_snapshot *snapshot)
{
	cJSON *list = json_add(json, object, snapshot->nr_branches ? "stack" : "frames",
			       cJSON_CreateArray());

	for (uint32_t i = 0; i < snapshot->nr_frames; i++)
		add_address(json, json_add_place(json, list, NULL, snapshot->frames[i].name),
			    snapshot->frames[i].address);
}

static void print_snapshot(struct json *json, const struct whole_snapshot *snapshot)
{
	cJSON *object = cJSON_CreateObject();

	if (snapshot->has_time)
		json_add_time(json, object, "time", &snapshot->time);
	if (snapshot->cpu != CPU_UNKNOWN)
		json_add_count(json, object, "cpu", snapshot->cpu);
	if (snapshot->has_pid)
		json_add_count(json, object, "pid", snapshot->pid);
	json_add_text(json, object, "comm", snapshot->comm);
	json_add_id(json, object, "path", snapshot->path);
	json_add_text(json, object, "site", snapshot->site);
	json_add_text(json, object, "group", snapshot->group);
	if (snapshot->interrupted)
		json_add(json, object, "interrupted", cJSON_CreateTrue());
	if (snapshot->nr_branches)
		add_branches(json, object, snapshot);
	if (snapshot->nr_frames)
		add_frames(json, object, snapshot);
	json_print(json, object);
}

static cJSON *new_heading(struct json *json, const char *name, enum source source)
{
	cJSON *object = cJSON_CreateObject();

	json_add_text(json, object, "name", name);
	json_add_text(json, object, "source", source_name(source));
	fputs("{", json->out);
	return object;
}

static int finish(struct json *json, bool truncated)
{
	fprintf(json->out, ",\"truncated\":%s}", truncated ? "true" : "false");
	return json_finish(json);
}

int json_snapshots(FILE *out, const char *name, const struct excerpt *excerpt)
{
	struct json json = { .out = out };

	json_print_members(&json, new_heading(&json, name, excerpt->source));
	fputs(",\"snapshots\":[", out);
	for (size_t i = 0; i < excerpt->nr_snapshots && json_begin_row(&json, i); i++)
		print_snapshot(&json, &excerpt->snapshots[i]);
	fputs("]", out);
	return finish(&json, excerpt->truncated);
}

static void add_side(struct json *json, cJSON *parent, const char *key, const struct report *report)
{
	const struct report_trigger *trigger = report->triggers;
	cJSON *object = json_add_period(json, parent, key, &trigger->start, &report->end);

	json_add_count(json, object, "snapshots", trigger->totals.snapshots);
	if (trigger->max_undercount)
		json_add_count(json, object, "max_undercount", trigger->max_undercount);
}

static void print_change(struct json *json, const struct diff_row *row)
{
	struct report_path path = *row->path;
	cJSON *object = cJSON_CreateObject();

	path.count = row->count;
	path.mended = 0;
	json_add_path_members(json, object, &path);
	json_add_count(json, object, "baseline_count", row->baseline_count);
	json_add(json, object, "share", cJSON_CreateNumber(row->share));
	json_add(json, object, "baseline_share", cJSON_CreateNumber(row->baseline_share));
	json_print(json, object);
}

/* Returns whether the limit left any out. */
static bool print_changes(struct json *json, const struct diff *diff, enum path_change change,
			  const struct view *view)
{
	static const char *const keys[] = { [PATH_APPEARED] = "appeared",
					    [PATH_VANISHED] = "vanished",
					    [PATH_CHANGED] = "changed" };
	size_t count = 0;

	fprintf(json->out, ",\"%s\":[", keys[change]);
	for (const struct diff_row *row = diff->rows; row < diff->rows + diff->nr_rows; row++) {
		if (row->change != change || !view_has_group(view, row->path->group))
			continue;
		if (!view_is_full(view, count) && json_begin_row(json, count))
			print_change(json, row);
		count++;
	}
	fputs("]", json->out);
	return view->limit && count > view->limit;
}

int json_diff(FILE *out, const struct excerpt *excerpt, const struct view *view)
{
	const struct report_trigger *window = excerpt->window->triggers;
	const struct report_trigger *baseline = excerpt->baseline->triggers;
	bool truncated = window->max_undercount || baseline->max_undercount;
	struct json json = { .out = out };
	cJSON *heading = new_heading(&json, window->trigger.name, window->source);

	add_side(&json, heading, "window", excerpt->window);
	add_side(&json, heading, "baseline", excerpt->baseline);
	if (!memcmp(&baseline->start, &window->start, sizeof(window->start)))
		json_add_text(&json, heading, "note",
			      "nothing is kept from before the window, so every path is new");
	json_print_members(&json, heading);
	for (enum path_change change = PATH_APPEARED; change < PATH_STEADY; change++)
		truncated |= print_changes(&json, excerpt->diff, change, view);
	return finish(&json, truncated);
}
