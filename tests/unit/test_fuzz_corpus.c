/* Runs the fuzzers' seeds, and each input with which one has found a fault. */
#include "../fuzz/targets.h"
#include "base/file.h"
#include "support.h"

static void replay(const char *name, void (*target)(Cursor input))
{
    Arena arena = {0};
    FileList files;
    Error error;
    const char *folder = arena_format(&arena, PROJECT_ROOT "/tests/fuzz/corpus/%s", name);
    assert_true(file_list(folder, "", &files, &error) && files.count > 0);
    for (size_t i = 0; i < files.count; i++) {
        Buffer input = {0};
        assert_true(file_read_whole(arena_format(&arena, "%s/%s", folder, files.names[i]), SIZE_MAX,
                                    &input, &error));
        target(cursor_over(input.data, input.size));
        buffer_free(&input);
    }
    arena_free(&files.arena);
    arena_free(&arena);
}

static void no_input_of_the_corpus_does_harm(void **state)
{
    (void)state;
#define X(name) replay(#name, fuzz_##name)
    FUZZ_TARGETS(X);
#undef X
}

int run_fuzz_corpus_tests(void)
{
    const struct CMUnitTest corpus[] = {cmocka_unit_test(no_input_of_the_corpus_does_harm)};
    return cmocka_run_group_tests(corpus, NULL, NULL);
}
