/* For libFuzzer. TAILRACE_FUZZ names the target. */
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "targets.h"

static void (*target)(Cursor input);

int start(int *argc, char ***argv) __asm__("LLVMFuzzerInitialize");
int take_input(const char *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

int start(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
    json_start();
#define X(name) target = text_equal(getenv("TAILRACE_FUZZ"), #name) ? fuzz_##name : target
    FUZZ_TARGETS(X);
#undef X
    if (target == NULL)
        abort();
    return 0;
}

int take_input(const char *data, size_t size)
{
    target(cursor_over(data, size));
    return 0;
}
