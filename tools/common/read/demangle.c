/* C++ and Rust names go through binutils' c++filt, which comes with the compilers that make them.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "elf_symbols.h"

static bool is_mangled(const struct symbol *symbol)
{
    return symbol->name[0] == '_' && (symbol->name[1] == 'Z' || symbol->name[1] == 'R');
}

static bool run_filter(int input, int output)
{
    char *const words[] = {"c++filt", "--no-params", "--no-verbose", NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    const bool done = posix_spawnp(&child, words[0], &actions, NULL, words, environ) == 0 &&
                      waitpid(child, &status, 0) == child && status == 0;
    posix_spawn_file_actions_destroy(&actions);
    return done;
}

static bool demangle(struct symbols *symbols)
{
    struct buffer names = {0};

    ARRAY_FOR (symbol, symbols->sorted) {
        if (is_mangled(*symbol)) {
            put_format(&names, "%s\n", (*symbol)->name);
        }
    }
    if (names.size == 0) {
        return true;
    }
    const int input = spool_create();
    FILE *const output = fdopen(spool_create(), "r");
    spool_append(input, names.data, names.size);
    const bool done = output != NULL && lseek(input, 0, SEEK_SET) == 0 &&
                      run_filter(input, fileno(output)) && fseek(output, 0, SEEK_SET) == 0;
    ARRAY_FOR (symbol, symbols->sorted) {
        const ssize_t size =
            done && is_mangled(*symbol) ? getline(&names.data, &names.capacity, output) : 0;

        if (size > 1) {
            free((*symbol)->name);
            (*symbol)->name = alloc_printable(names.data, (size_t)size - 1);
        }
    }
    if (output != NULL) {
        fclose(output);
    }
    close(input);
    buffer_free(&names);
    return done;
}

void trace_demangle(struct trace *trace)
{
    bool done = demangle(&trace->metadata.symbols);

    ARRAY_FOR (program, trace->metadata.programs) {
        done &= demangle(&(*program)->symbols);
    }
    if (!done) {
        notes_add(
            &trace->notes,
            "some names are mangled; they are shown as in the source if c++filt is installed");
    }
}
