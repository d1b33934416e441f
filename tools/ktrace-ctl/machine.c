#include "machine.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/user_input.h"

struct machine {
    const char *arch;
    const char *alias;
    const char *kernel;
    const char *flags;
};

static const struct machine machines[] = {
    {"x86_64", "amd64", "kernel.elf",
     "qemu-system-x86_64 -M microvm,rtc=off,auto-kernel-cmdline=off"},
    {"arm64", "aarch64", "kernel.img",
     "qemu-system-aarch64 -M virt,gic-version=2 -cpu cortex-a53,cntfrq=1000000000"},
};

static const struct machine *machine_for(const char *arch)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(arch, machines[i].arch) == 0 || strcmp(arch, machines[i].alias) == 0) {
            return &machines[i];
        }
    }
    return NULL;
}

bool machine_exists(const char *arch)
{
    return machine_for(arch) != NULL;
}

static bool find_kernel(const struct machine *machine, const char *given, struct buffer *path)
{
    if (given != NULL) {
        put_format(path, "%s", given);
        return access(given, R_OK) == 0 || report("%s: %m", given);
    }
    char *self = realpath("/proc/self/exe", NULL);
    const char *top = self != NULL ? dirname(dirname(self)) : ".";
    put_format(path, "%s/%s/%s", top, machine->arch, machine->kernel);
    if (access(path->data, R_OK) != 0) {
        path->size = 0;
        put_format(path, "%s/lib/ktrace/%s/%s", top, machine->arch, machine->kernel);
    }
    const bool found = access(path->data, R_OK) == 0 ||
                       report("there is no %s/%s in %s or in its lib/ktrace; run `make`, or give "
                              "--kernel FILE",
                              machine->arch, machine->kernel, top);
    free(self);
    return found;
}

static void put_machine(struct buffer *flags, const struct options *options, int link)
{
    put_format(flags, "%s -nodefaults -no-user-config -display none -nic none",
               machine_for(options->arch)->flags);
    put_format(flags, " -smp %" PRIu64 " -m %" PRIu64 " %s", options->cpus, options->memory_mb,
               options->deterministic ? "-accel tcg " QEMU_DETERMINISTIC_FLAGS
                                      : "-accel tcg,thread=multi");
    put_format(flags, " -chardev file,id=console,path=/dev/fd/1 -serial chardev:console");
    put_format(flags,
               " -chardev socket,id=link,fd=%d -global virtio-mmio.force-legacy=false"
               " -device virtio-serial-device -device virtserialport,nr=1,chardev=link",
               link);
}

int machine_start(struct qemu *qemu, const struct options *options, struct buffer *initrd)
{
    struct buffer kernel = {0};
    struct buffer cmdline = {0};
    struct buffer flags = {0};
    struct word_list command = {0};
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const int initrd_file = memfd_create("initrd", 0);
    int link[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, link) != 0 ||
        write(initrd_file, buffer_text(initrd), initrd->size) != (ssize_t)initrd->size) {
        fatal("cannot connect to QEMU: %m");
    }
    fcntl(link[0], F_SETFD, FD_CLOEXEC);
    put_machine(&flags, options, link[1]);
    if (initrd->size > 0) {
        put_format(&flags, " -initrd /dev/fd/%d", initrd_file);
    }
    for (size_t i = 0; i < options->append.count; i++) {
        put_format(&cmdline, "%s%s", i > 0 ? " " : "", options->append.items[i]);
    }
    bool started = find_kernel(machine_for(options->arch), options->kernel, &kernel);
    add_flags(&command, flags.data);
    ARRAY_PUSH(command, "-kernel");
    ARRAY_PUSH(command, kernel.data);
    ARRAY_PUSH(command, "-append");
    ARRAY_PUSH(command, buffer_text(&cmdline));
    started = started && qemu_start(qemu, &command, nothing);
    if (started) {
        qemu_resume(qemu);
    }
    close(nothing);
    close(initrd_file);
    close(link[1]);
    free(command.items);
    buffer_free(&kernel);
    buffer_free(&cmdline);
    buffer_free(&flags);
    return started ? link[0] : -1;
}
