/* Writes one user event, or writes a mark under another thread name. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    static const char *const kinds[] = {[KTRACE_USER_BEGIN] = "begin",
                                        [KTRACE_USER_END] = "end",
                                        [KTRACE_USER_MARK] = "mark",
                                        [KTRACE_USER_COUNTER] = "counter"};
    int64_t value = 0;

    if (count == 3 && ktrace_same_text(words[1], "thread")) {
        require(SYSCALL(thread_rename, words[2], strlen(words[2])), "thread_rename");
        trace_event(KTRACE_USER_MARK, "renamed", 0);
        return 0;
    }
    const bool valid = count == 3 || (count == 4 && parse_number(words[3], &value));
    for (uint32_t kind = 0; valid && kind <= KTRACE_USER_COUNTER; kind++) {
        if (ktrace_same_text(words[1], kinds[kind])) {
            trace_event((enum ktrace_user_event)kind, words[2], value);
            return 0;
        }
    }
    usage("note mark|counter|begin|end NAME [VALUE], or note thread NAME");
}
