/* Sends back each message of the channel that it was given, until that closes. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    uint8_t message[MAX_MESSAGE_SIZE];
    int64_t size = 0;

    (void)count;
    (void)words;
    while ((size = SYSCALL(channel_read, HANDLE_PEER, message, sizeof(message))) !=
           ERR_PEER_CLOSED) {
        require(SYSCALL(channel_write, HANDLE_PEER, message, require(size, "channel_read")),
                "channel_write");
    }
    return 0;
}
