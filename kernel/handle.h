/* Kernel objects, and the handles with rights through which a process names them. */
#ifndef KERNEL_HANDLE_H
#define KERNEL_HANDLE_H

#include "abi.h"
#include "cpu.h"

#define MAX_HANDLES 128

/* The first member of each object. */
struct object {
    const struct object_type *type;
    uint32_t references;
};

struct object_type {
    void (*destroy)(struct object *object);
    /* For objects whose state belongs to one handle: makes the object of a new handle. */
    struct object *(*clone)(void);
};

struct handle_table {
    struct spinlock lock;
    struct object *objects[MAX_HANDLES];
    uint8_t rights[MAX_HANDLES];
};

struct object *object_create(const struct object_type *type, size_t size);
void object_retain(struct object *object);
void object_release(struct object *object);

/* Takes over the caller's reference, even if it fails. Returns a handle or an enum status. */
int64_t handle_add(struct handle_table *table, struct object *object, uint32_t rights);
/* Only in a table that no thread uses yet. */
void handle_move(struct handle_table *table, int64_t from, int64_t to);
void handle_close_all(struct handle_table *table);

/* These look in the running process. handle_get() gives a reference. */
enum status handle_get(uint64_t handle, const struct object_type *type, uint32_t rights,
                       struct object **object);
enum status handle_close(uint64_t handle);
/* A handle in `table` to the same object, with those of its rights that are in `rights`. */
int64_t handle_copy(uint64_t handle, struct handle_table *table, uint32_t rights);

#endif
