#include "handle.h"

#include "page.h"
#include "process.h"

struct object *object_create(const struct object_type *type, size_t size)
{
    struct object *object = kmalloc(size);

    if (object != NULL) {
        object->type = type;
        object->references = 1;
    }
    return object;
}

void object_retain(struct object *object)
{
    __atomic_fetch_add(&object->references, 1, __ATOMIC_RELAXED);
}

void object_release(struct object *object)
{
    if (object != NULL && __atomic_sub_fetch(&object->references, 1, __ATOMIC_ACQ_REL) == 0) {
        object->type->destroy(object);
    }
}

int64_t handle_add(struct handle_table *table, struct object *object, uint32_t rights)
{
    if (object == NULL) {
        return ERR_NO_MEMORY;
    }
    const uintptr_t saved = spin_lock(&table->lock);
    /* The fixed handles are only ever given at a process's start. */
    int64_t handle = HANDLE_PEER + 1;
    while (handle < MAX_HANDLES && table->objects[handle] != NULL) {
        handle++;
    }
    if (handle < MAX_HANDLES) {
        table->objects[handle] = object;
        table->rights[handle] = (uint8_t)rights;
    }
    spin_unlock(&table->lock, saved);
    if (handle == MAX_HANDLES) {
        object_release(object);
        return ERR_NO_MEMORY;
    }
    return handle;
}

void handle_move(struct handle_table *table, int64_t from, int64_t to)
{
    table->objects[to] = table->objects[from];
    table->rights[to] = table->rights[from];
    table->objects[from] = NULL;
}

void handle_close_all(struct handle_table *table)
{
    for (size_t handle = 0; handle < MAX_HANDLES; handle++) {
        if (table->objects[handle] != NULL) {
            object_release(table->objects[handle]);
        }
    }
}

/* Gives a reference: a new one, or the table's if `remove`. */
static struct object *handle_look_up(uint64_t handle, bool remove, uint32_t *rights)
{
    struct handle_table *table = &current_thread()->process->handles;
    const uintptr_t saved = spin_lock(&table->lock);
    struct object *object = handle < MAX_HANDLES ? table->objects[handle] : NULL;

    if (object != NULL) {
        *rights = table->rights[handle];
        if (remove) {
            table->objects[handle] = NULL;
        } else {
            object_retain(object);
        }
    }
    spin_unlock(&table->lock, saved);
    return object;
}

enum status handle_get(uint64_t handle, const struct object_type *type, uint32_t rights,
                       struct object **object)
{
    uint32_t held = 0;

    *object = handle_look_up(handle, false, &held);
    if (*object == NULL) {
        return ERR_BAD_HANDLE;
    }
    const enum status status = (*object)->type != type     ? ERR_WRONG_TYPE
                               : (held & rights) != rights ? ERR_ACCESS_DENIED
                                                           : OK;
    if (status != OK) {
        object_release(*object);
    }
    return status;
}

enum status handle_close(uint64_t handle)
{
    uint32_t held = 0;
    struct object *object = handle_look_up(handle, true, &held);

    object_release(object);
    return object != NULL ? OK : ERR_BAD_HANDLE;
}

int64_t handle_copy(uint64_t handle, struct handle_table *table, uint32_t rights)
{
    uint32_t held = 0;
    struct object *object = handle_look_up(handle, false, &held);

    if (object == NULL) {
        return ERR_BAD_HANDLE;
    }
    if (object->type->clone != NULL) {
        struct object *original = object;
        object = original->type->clone();
        object_release(original);
    }
    return handle_add(table, object, held & rights);
}
