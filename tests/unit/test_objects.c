// SPDX-License-Identifier: GPL-2.0
/* What makes two objects one, and what a symbol covers. */
#include "objects/objects.h"
#include "unit.h"

static int set_up(void **state)
{
	*state = objects_new();
	return !*state;
}

static int tear_down(void **state)
{
	objects_free(*state);
	return 0;
}

static int add_file(struct objects *objects, const char *name, uint8_t build, uint64_t inode)
{
	struct object file = { .kind = OBJECT_FILE,
			       .name = name,
			       .build_id = { build },
			       .build_id_size = build ? 20 : 0,
			       .inode = inode };

	return objects_add(objects, &file);
}

static int add_bpf(struct objects *objects, const char *name)
{
	struct object object;
	struct symbol symbol;

	object_describe_bpf(&object, &symbol, name, 64);
	return objects_add(objects, &object);
}

TEST(a_build_is_one_object_under_any_path)
{
	int id = add_file(*state, "/a", 1, 10);

	assert_true(id > OBJECT_ID_UNMAPPED);
	assert_int_equal(add_file(*state, "/b", 1, 11), id);
	assert_int_not_equal(add_file(*state, "/a", 2, 10), id);
	assert_string_equal(objects_get(*state, id)->name, "/a");
}

TEST(without_a_build_id_the_inode_decides)
{
	int id = add_file(*state, "/a", 0, 10);

	assert_int_equal(add_file(*state, "/a", 0, 10), id);
	assert_int_not_equal(add_file(*state, "/a", 0, 11), id);
}

TEST(a_spoiled_object_is_succeeded)
{
	int id = add_file(*state, "/a", 0, 10), successor;

	objects_spoil(*state, id);
	successor = add_file(*state, "/a", 0, 10);
	assert_int_not_equal(successor, id);
	assert_int_equal(add_file(*state, "/a", 0, 10), successor);
	assert_false(objects_is_spoiled(*state, successor));
}

TEST(bpf_programs_of_one_tag_keep_their_names)
{
	int id = add_bpf(*state, "bpf_prog_0123456789abcdef_one");
	const struct object *object = objects_get(*state, id);

	assert_int_equal(object->build_id_size, 8);
	assert_memory_equal(object->build_id, "\x01\x23\x45\x67\x89\xab\xcd\xef", 8);
	assert_int_equal(add_bpf(*state, "bpf_prog_0123456789abcdef_one"), id);
	assert_int_not_equal(add_bpf(*state, "bpf_prog_0123456789abcdef_two"), id);
	assert_int_equal(objects_get(*state, add_bpf(*state, "bpf_trampoline_12"))->build_id_size,
			 0);
}

TEST(symbols_are_copied_and_cover_only_their_size)
{
	char name[] = "first";
	struct symbol symbols[] = { { name, 16, 8 }, { "second", 32, 8 } };
	struct object module = {
		.kind = OBJECT_MODULE, .name = "[m]", .symbols = symbols, .nr_symbols = 2
	};
	const struct object *copy = objects_get(*state, objects_add(*state, &module));

	name[0] = 'X';
	assert_null(object_symbol_at(copy, 15));
	assert_string_equal(object_symbol_at(copy, 16)->name, "first");
	assert_string_equal(object_symbol_at(copy, 23)->name, "first");
	assert_null(object_symbol_at(copy, 24));
	assert_string_equal(object_symbol_at(copy, 39)->name, "second");
	assert_null(object_symbol_at(copy, (1ULL << 32) + 32));
}

TEST(what_does_not_fit_is_counted)
{
	size_t count = OBJECTS_MAX_BYTES / 4096;
	struct symbol *symbols = calloc(count, sizeof(*symbols));
	struct object huge = {
		.kind = OBJECT_KERNEL, .name = "vmlinux", .symbols = symbols, .nr_symbols = count
	};
	struct table_usage usage[OBJECTS_NR_TABLES];
	char name[4096] = "";

	memset(name, 'x', sizeof(name) - 1);
	for (size_t i = 0; i < count; i++)
		symbols[i].name = name;
	assert_int_equal(objects_add(*state, &huge), -ENOSPC);
	assert_true(add_file(*state, "/small", 1, 0) > 0);
	objects_usage(*state, usage);
	assert_int_equal(usage[0].used, 3);
	assert_int_equal(usage[1].overflow, 1);
	free(symbols);
}

TEST(a_sweep_frees_what_is_unmarked_and_its_number_comes_with_a_new_serial)
{
	struct object_marks *marks __cleanup(free) = calloc(1, sizeof(*marks));
	int marked = add_file(*state, "/marked", 1, 0), kept = add_file(*state, "/kept", 2, 0);
	int gone = add_file(*state, "/gone", 3, 0);
	int kernel = objects_add(*state, &(struct object){ .kind = OBJECT_KERNEL, .name = "k" });
	uint64_t serial = objects_get(*state, gone)->serial;
	place_t words[] = { 17, place_make(marked, 4096), UINT64_MAX };

	objects_mark_places(marks, words, sizeof(words));
	objects_keep(*state, kept);
	objects_sweep(*state, marks);
	assert_null(objects_get(*state, gone));
	assert_non_null(objects_get(*state, kernel));
	assert_int_equal(add_file(*state, "/other", 1, 0), marked);
	assert_int_equal(add_file(*state, "/other", 2, 0), kept);
	assert_int_equal(add_file(*state, "/next", 4, 0), gone);
	assert_int_not_equal(objects_get(*state, gone)->serial, serial);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_build_is_one_object_under_any_path),
		CASE(without_a_build_id_the_inode_decides),
		CASE(a_spoiled_object_is_succeeded),
		CASE(bpf_programs_of_one_tag_keep_their_names),
		CASE(symbols_are_copied_and_cover_only_their_size),
		CASE(a_sweep_frees_what_is_unmarked_and_its_number_comes_with_a_new_serial),
		CASE(what_does_not_fit_is_counted),
	};

	return cmocka_run_group_tests_name("objects", tests, NULL, NULL);
}
