// SPDX-License-Identifier: GPL-2.0
/* Replays a recording's processes and mappings into the tables. */
#include <sys/sysmacros.h>

#include "base/text.h"
#include "recording/replay.h"

#define THREADS_MEMORY (8UL << 20) /* about 130,000 of them; then the idlest lose their names */

struct thread {
	struct row row;
	uint32_t tid;
	char comm[COMM_SIZE];
	/* Of a process's first thread, which may exit before the others. */
	uint32_t nr_others : 31;
	uint32_t exited : 1;
};

/* An MMAP or MMAP2 record. */
struct mmap {
	struct mmap_body range;
	const char *file;
	struct object object;
};

int layout_init(struct layout *layout, struct pipeline *pipeline, const struct header *header)
{
	layout->objects = pipeline->objects;
	layout->mappings = pipeline->mappings;
	layout->header = header;
	return table_init(&layout->threads, sizeof(struct thread), sizeof(uint32_t),
			  MIN(THREADS_MEMORY, pipeline->options.memory_limit));
}

void layout_destroy(struct layout *layout)
{
	table_destroy(&layout->threads);
}

static struct thread *find_thread(struct layout *layout, uint32_t tid)
{
	return table_count(&layout->threads, &tid, 1);
}

const char *layout_comm(struct layout *layout, uint32_t tid)
{
	const struct thread *thread = find_thread(layout, tid);

	return thread->comm[0] ? thread->comm : NULL;
}

static int add_mapping(struct layout *layout, const struct mmap_body *range,
		       const struct object *object, uint64_t time)
{
	/* Some recorders let the kernel reach to the end of memory; a place's offset cannot. */
	uint64_t length = MIN(range->length, MIN(PLACE_OFFSET_MASK, UINT64_MAX - range->start));
	struct mapping mapping = { range->start, range->start + length, range->offset, 0 };
	int id;

	if (!length)
		return 0;
	id = objects_add(layout->objects, object);
	if (id < 0)
		return id;
	mapping.object = id;
	return mappings_add(layout->mappings, range->pid, time, &mapping);
}

static bool parse_mmap(struct perf_record record, struct mmap *mmap)
{
	struct object *object = &mmap->object;
	struct mmap2_body more = {};

	cursor_read(&record.body, &mmap->range, sizeof(mmap->range));
	if (record.header.type == PERF_RECORD_MMAP2)
		cursor_read(&record.body, &more, sizeof(more));
	mmap->file = cursor_string(&record.body);

	if (record.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		object->build_id_size = MIN(more.build_id_size, BUILD_ID_MAX_SIZE);
		memcpy(object->build_id, more.build_id, object->build_id_size);
	} else {
		/* Not the generation, which perf leaves out for what was mapped before it started. */
		object->device = makedev(more.major, more.minor);
		object->inode = more.inode;
	}
	return !record.body.overrun;
}

/*
 * The kernel's "file" ends in the name of a symbol, and its "offset" is that symbol's address.
 * Returns false where kptr_restrict made that 0.
 */
static bool place_kernel(struct mmap *mmap)
{
	const char *symbol = strrchr(mmap->file, ']');
	struct mmap_body *range = &mmap->range;
	uint64_t base = range->offset;

	if (!base || !symbol || (strcmp(symbol, "]_text") != 0 && strcmp(symbol, "]_stext") != 0))
		return false;
	mmap->object.from_stext = !strcmp(symbol, "]_stext");
	/* Old releases of perf start it at the per-CPU variables, which is in user space. */
	if (range->start < base) {
		range->length -= MIN(range->length, base - range->start);
		range->start = base;
	}
	range->offset = range->start - base;
	return true;
}

static int add_kernel_mapping(struct layout *layout, struct mmap *mmap, uint64_t time)
{
	struct symbol *symbols __cleanup(free) = NULL;
	struct object *object = &mmap->object;
	char name[NAME_MAX];

	object->name = kernel_object_name(mmap->file, name);
	if (!object->name)
		return 0;
	if (object->name != name) {
		object->kind = OBJECT_KERNEL;
		if (!place_kernel(mmap))
			return 0;
	} else {
		object->kind = OBJECT_MODULE;
		object->path = mmap->file[0] == '/' ? mmap->file : NULL;
		object->load_address = mmap->range.start - mmap->range.offset;
		if (!mmap->range.start)
			return 0;
	}
	if (!object->build_id_size)
		build_ids_fill(&layout->header->build_ids, object);
	mmap->range.pid = PID_KERNEL;
	return notes_symbols(&layout->header->notes, object, &symbols) ?:
		       add_mapping(layout, &mmap->range, object, time);
}

static bool is_anonymous(const char *file)
{
	return file[0] != '/' || text_starts_with(file, "//") ||
	       text_starts_with(file, "/dev/zero") || text_starts_with(file, "/anon_hugepage") ||
	       text_starts_with(file, "/SYSV");
}

static void describe_anonymous(const struct layout *layout, struct mmap *mmap)
{
	bool has_name = mmap->file[0] == '[' && !text_starts_with(mmap->file, "[anon");

	mmap->object = (struct object){ .kind = OBJECT_ANONYMOUS,
					.name = has_name ? mmap->file : "[anon]" };
	if (layout->header->notes.prologue)
		return;
	/* An object for each, or two pieces of generated code would share their rows. */
	mmap->object.inode = mmap->range.start;
	mmap->range.offset = 0;
}

static int add_user_mapping(struct layout *layout, struct mmap *mmap, uint64_t time)
{
	struct object *object = &mmap->object;

	object->name = mmap->file;
	object->kind = strcmp(mmap->file, "[vdso]") ? OBJECT_FILE : OBJECT_VDSO;
	if (object->kind == OBJECT_FILE && is_anonymous(mmap->file))
		describe_anonymous(layout, mmap);
	else if (!object->build_id_size)
		build_ids_fill(&layout->header->build_ids, object);
	return add_mapping(layout, &mmap->range, object, time);
}

static int take_mmap(struct layout *layout, struct perf_record record, uint64_t time)
{
	unsigned int mode = record.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mmap mmap = {};

	if (!parse_mmap(record, &mmap))
		return -EBADMSG;
	if (record.header.misc & PERF_RECORD_MISC_MMAP_DATA || misc_is_guest(record.header.misc))
		return 0;
	if (mode == PERF_RECORD_MISC_KERNEL || mmap.range.pid == PID_KERNEL)
		return add_kernel_mapping(layout, &mmap, time);
	return add_user_mapping(layout, &mmap, time);
}

static int take_ksymbol(struct layout *layout, struct cursor body, uint64_t time)
{
	struct ksymbol_body ksymbol;
	struct symbol symbol;
	struct object object;
	const char *name;

	cursor_read(&body, &ksymbol, sizeof(ksymbol));
	name = cursor_string(&body);
	if (body.overrun)
		return -EBADMSG;
	if (ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) {
		mappings_cut(layout->mappings, PID_KERNEL, time, ksymbol.start);
		return 0;
	}
	object_describe_bpf(&object, &symbol, name, ksymbol.length);
	return add_mapping(layout,
			   &(struct mmap_body){ PID_KERNEL, 0, ksymbol.start, ksymbol.length, 0 },
			   &object, time);
}

static int take_comm(struct layout *layout, struct perf_record record, uint64_t time)
{
	struct comm_body task;
	struct thread *thread;
	const char *comm;

	cursor_read(&record.body, &task, sizeof(task));
	comm = cursor_string(&record.body);
	if (record.body.overrun)
		return -EBADMSG;
	thread = find_thread(layout, task.tid);
	strncpy(thread->comm, comm, COMM_SIZE - 1);
	if (!(record.header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;
	thread->exited = false;
	thread->nr_others = 0;
	return mappings_exec(layout->mappings, task.pid, time);
}

static int take_fork(struct layout *layout, const struct task_body *task, uint16_t misc,
		     uint64_t time)
{
	struct thread parent = *find_thread(layout, task->parent_tid);
	struct thread *child = find_thread(layout, task->tid);

	memcpy(child->comm, parent.comm, COMM_SIZE);
	if (task->tid != task->pid) {
		find_thread(layout, task->pid)->nr_others++;
		return 0;
	}
	child->exited = false;
	child->nr_others = 0;
	/* perf marks the forks that it makes up for running processes, whose mappings follow. */
	if (misc & PERF_RECORD_MISC_FORK_EXEC)
		return 0;
	return mappings_fork(layout->mappings, task->parent_pid, task->pid, time);
}

static void take_exit(struct layout *layout, const struct task_body *task, uint64_t time)
{
	struct thread *first = find_thread(layout, task->pid);

	if (task->tid == task->pid)
		first->exited = true;
	else if (first->nr_others)
		first->nr_others--;
	if (first->exited && !first->nr_others)
		mappings_exit(layout->mappings, task->pid, time);
}

static int take_task(struct layout *layout, struct perf_record record, uint64_t time)
{
	struct task_body task;

	cursor_read(&record.body, &task, sizeof(task));
	if (record.body.overrun)
		return -EBADMSG;
	if (record.header.type == PERF_RECORD_FORK)
		return take_fork(layout, &task, record.header.misc, time);
	take_exit(layout, &task, time);
	return 0;
}

bool layout_wants(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

int layout_take(struct layout *layout, struct perf_record record, uint64_t time)
{
	uint32_t type = record.header.type;
	int err;

	if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
		err = take_mmap(layout, record, time);
	else if (type == PERF_RECORD_KSYMBOL)
		err = take_ksymbol(layout, record.body, time);
	else if (type == PERF_RECORD_COMM)
		err = take_comm(layout, record, time);
	else
		err = take_task(layout, record, time);

	layout->nr_refused += err == -ENOSPC;
	/* -EINVAL is for the pid -1 that a task has late in its exit. */
	return err == -ENOSPC || err == -EINVAL ? 0 : err;
}
