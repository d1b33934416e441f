/*
 * A packed box is varints: the distance from the last start; the length; the shape's index times 4,
 * plus 2 if boxes were merged, plus 1 if its numbers are not those of the row's last box of that
 * shape. The count of merged boxes and their time follow; then a bit for each number that differs,
 * and the differences, with the sign in the lowest bit.
 */
#include <stdlib.h>

#include "chart.h"
#include "protobuf.h"

#define OVERFLOW_ROWS 32U

const char *const section_titles[SECTIONS] = {"Init stages", "CPUs",    "Counters", "Threads",
                                              "Flame graph", "Off CPU", "Samples"};

const char *const row_labels[ROW_KINDS] = {
    [ROW_RUNS] = "",           [ROW_INTERRUPTS] = "interrupts", [ROW_LOSSES] = "losses",
    [ROW_KERNEL] = "kernel",   [ROW_SPANS] = "spans",           [ROW_HOLDS] = "locks held",
    [ROW_LOOSE] = "async",     [ROW_MARKS] = "events",          [ROW_CALLS] = "calls",
    [ROW_ENTRIES] = "entries", [ROW_SAMPLES] = "samples",       [ROW_COUNTER] = "",
    [ROW_FLAME] = ""};

static void put_varint(struct buffer *out, uint64_t value)
{
    char *const start = buffer_room(out, PROTO_VARINT_SIZE);

    out->size += (size_t)(proto_varint(start, value) - start);
}

static void put_difference(struct buffer *out, uint64_t difference)
{
    put_varint(out, difference << 1 ^ (0 - (difference >> 63)));
}

struct chart_name *chart_name(struct chart *chart, const char *category, const char *title)
{
    chart->key.size = 0;
    put_text(&chart->key, category);
    put_char(&chart->key, '\n');
    put_text(&chart->key, title);
    struct chart_name *const name = TEXT_MAP_ITEM(chart->names, buffer_text(&chart->key));

    if (name->title == NULL) {
        name->title = name->key + strlen(category) + 1;
        name->category = category;
        name->index = (uint32_t)chart->names.count - 1;
        name->hue =
            25 + (uint32_t)(hash_bytes(0, title, strlen(title)) % 300); /* red is for losses */
    }
    return name;
}

struct group_of_rows *chart_group(struct chart *chart, enum section section, const char *title,
                                  uint64_t rank)
{
    struct group_of_rows *const group = alloc_zeroed(1, sizeof(*group));

    *group = (struct group_of_rows){.title = copy_text(title),
                                    .section = section,
                                    .rank = rank,
                                    .index = (uint32_t)chart->groups.count};
    ARRAY_PUSH(chart->groups, group);
    return group;
}

struct row *chart_row(struct group_of_rows *group, enum row_kind kind, uint32_t level)
{
    const uint64_t key = (uint64_t)kind << 32 | level;
    struct row *row = map_get(&group->rows_by_key, key);

    if (row == NULL) {
        row = alloc_zeroed(1, sizeof(*row));
        *row = (struct row){.kind = kind, .level = level};
        map_put(&group->rows_by_key, key, row);
        ARRAY_PUSH(group->rows, row);
    }
    return row;
}

/* The length of the whole number that is a field's value, if it would be printed the same again. */
static size_t read_number(const char *text, uint64_t *number)
{
    const bool hex = text[0] == '0' && text[1] == 'x';
    const char *const digits = hex ? text + 2 : text;
    const size_t count = strspn(digits, hex ? "0123456789abcdef" : "0123456789");

    if (count == 0 || count > (hex ? 16U : 19U) || (digits[0] == '0' && count > 1) ||
        (digits[count] != ' ' && digits[count] != '\0')) {
        return 0;
    }
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return (size_t)(digits + count - text);
}

static const struct shape *shape_of(struct chart *chart, const struct chart_name *name,
                                    enum box_style style, const char *fields, uint64_t *numbers)
{
    struct buffer *const key = &chart->key;
    uint32_t count = 0;

    key->size = 0;
    put_decimal(key, (uint64_t)name->index * 8 + style);
    put_char(key, ':');
    const size_t prefix = key->size;
    while (*fields != '\0') {
        const char character = *fields++;
        const size_t size = (character == '=' || character == '-') && count < BOX_NUMBERS
                                ? read_number(fields, &numbers[count])
                                : 0;

        put_char(key, character);
        if (size != 0) {
            put_char(key, fields[1] == 'x' ? HEX_PLACE : DECIMAL_PLACE);
            fields += size;
            count++;
        }
    }
    struct shape *const shape = TEXT_MAP_ITEM(chart->shapes, buffer_text(key));
    if (shape->name == NULL) {
        *shape = (struct shape){
            shape->key, shape->key + prefix, name, style, (uint32_t)chart->shapes.count - 1, count};
    }
    return shape;
}

static void pack(struct row *row, const struct box *box)
{
    const struct shape *const shape = box->shape;
    uint64_t *last = shape->number_count != 0 ? map_get(&row->last_numbers, shape->index) : NULL;
    uint32_t changed = 0;

    if (last == NULL && shape->number_count != 0) {
        last = alloc_zeroed(shape->number_count, sizeof(*last));
        map_put(&row->last_numbers, shape->index, last);
    }
    for (uint32_t i = 0; last != NULL && i < shape->number_count; i++) {
        changed |= (uint32_t)(last[i] != box->numbers[i]) << i;
    }
    put_varint(&row->packed, box->start - row->last_start);
    put_varint(&row->packed, box->end - box->start);
    put_varint(&row->packed,
               (uint64_t)shape->index * 4 + (box->count > 1 ? 2U : 0U) + (changed != 0));
    if (box->count > 1) {
        put_varint(&row->packed, box->count);
        put_varint(&row->packed, box->covered);
    }
    if (changed != 0) {
        put_varint(&row->packed, changed);
    }
    for (uint32_t i = 0; last != NULL && changed >> i != 0; i++) {
        if ((changed >> i & 1) != 0) {
            put_difference(&row->packed, box->numbers[i] - last[i]);
            last[i] = box->numbers[i];
        }
    }
    row->last_start = box->start;
    row->count++;
}

/* A picture joins any run of small boxes. A page can be zoomed, so it joins only a grain's worth.
 */
static bool absorb(const struct chart *chart, struct box *last, const struct box *box)
{
    if (box->longest >= chart->grain || last->longest >= chart->grain ||
        last->shape->style != box->shape->style ||
        (chart->still ? box->start - last->end : box->end - last->start) >= chart->grain) {
        return false;
    }
    const uint64_t start = last->start;
    const uint64_t count = last->count + 1;
    const uint64_t covered = last->covered + box->covered;
    if (box->longest > last->longest) {
        *last = *box;
    }
    last->start = start;
    last->end = box->end;
    last->count = count;
    last->covered = covered;
    return true;
}

void chart_add(struct chart *chart, struct row *row, uint64_t start, uint64_t end,
               const struct chart_name *name, enum box_style style, const char *fields)
{
    struct box box = {.count = 1};

    for (uint32_t i = 0; start < row->end && i < OVERFLOW_ROWS; i++) {
        if (row->overflow == NULL) {
            row->overflow = alloc_zeroed(1, sizeof(*row));
            *row->overflow = (struct row){.kind = row->kind, .level = row->level};
        }
        row = row->overflow;
    }
    box.start = MAX(start, row->end);
    box.end = row->end = MAX(end, box.start);
    box.shape = shape_of(chart, name, style, chart->still ? "" : fields, box.numbers);
    box.longest = box.covered = box.end - box.start;
    if (chart->grain == 0 || row->kind == ROW_FLAME || strcmp(name->category, "stage") == 0) {
        pack(row, &box);
    } else if (row->pending == NULL) {
        row->pending = memcpy(alloc_zeroed(1, sizeof(box)), &box, sizeof(box));
    } else if (!absorb(chart, row->pending, &box)) {
        pack(row, row->pending);
        *row->pending = box;
    }
}

/* An arrow is the distance from the last one's end, its length, and its two groups. */
void chart_add_arrow(struct chart *chart, bool message, const struct group_of_rows *from,
                     uint64_t start, const struct group_of_rows *to, uint64_t end)
{
    if (!chart->still && start <= end && end >= chart->last_arrow + chart->grain) {
        put_varint(&chart->arrows, end - chart->last_arrow);
        put_varint(&chart->arrows, end - start);
        put_varint(&chart->arrows, (uint64_t)from->index * 2 + message);
        put_varint(&chart->arrows, to->index);
        chart->last_arrow = end;
    }
}

static int by_place(const void *left, const void *right)
{
    const struct group_of_rows *const a = *(struct group_of_rows *const *)left;
    const struct group_of_rows *const b = *(struct group_of_rows *const *)right;

    return a->section != b->section ? COMPARE(a->section, b->section)
           : a->rank != b->rank     ? COMPARE(a->rank, b->rank)
                                    : COMPARE(a->index, b->index);
}

static int by_kind(const void *left, const void *right)
{
    const struct row *const a = *(struct row *const *)left;
    const struct row *const b = *(struct row *const *)right;

    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->level, b->level);
}

void chart_arrange(struct chart *chart)
{
    ARRAY_SORT(chart->groups, by_place);
    ARRAY_FOR (item, chart->groups) {
        struct group_of_rows *const group = *item;
        ARRAY(struct row *) rows = {0};

        ARRAY_SORT(group->rows, by_kind);
        ARRAY_FOR (first, group->rows) {
            for (struct row *row = *first; row != NULL; row = row->overflow) {
                if (row->pending != NULL) {
                    pack(row, row->pending);
                }
                ARRAY_PUSH(rows, row);
            }
        }
        free(group->rows.items);
        group->rows = (__typeof__(group->rows)){rows.items, rows.count, rows.capacity};
    }
}

static uint64_t take_varint(const struct buffer *packed, size_t *offset)
{
    uint64_t value = 0;

    for (uint32_t shift = 0;; shift += 7) {
        const uint8_t byte = (uint8_t)packed->data[(*offset)++];

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
}

void chart_unpack(const struct chart *chart, const struct row *row, size_t *offset, struct box *box)
{
    box->start += take_varint(&row->packed, offset);
    box->end = box->start + take_varint(&row->packed, offset);
    const uint64_t code = take_varint(&row->packed, offset);
    box->shape = chart->shapes.items[code / 4];
    box->count = (code & 2) != 0 ? take_varint(&row->packed, offset) : 1;
    box->covered = (code & 2) != 0 ? take_varint(&row->packed, offset) : box->end - box->start;
}

void chart_free(struct chart *chart)
{
    ARRAY_FOR (group, chart->groups) {
        ARRAY_FOR (row, (*group)->rows) {
            map_clear(&(*row)->last_numbers, free);
            buffer_free(&(*row)->packed);
            free((*row)->pending);
            free(*row);
        }
        map_clear(&(*group)->rows_by_key, NULL);
        free((*group)->rows.items);
        free((*group)->title);
        free(*group);
    }
    free(chart->groups.items);
    text_map_clear(&chart->names.map);
    text_map_clear(&chart->shapes.map);
    buffer_free(&chart->arrows);
    buffer_free(&chart->title);
    buffer_free(&chart->remarks);
    buffer_free(&chart->key);
    profile_free(&chart->profile);
}
