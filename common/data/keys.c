#include "common/data/keys.h"

#include "common/bytes.h"
#include "common/hash.h"
#include "common/types/array.h"

enum { MARK_NULL_FIRST = 0, MARK_VALUE = 1, MARK_NULL_LAST = 2 };
/* In a string, bytes up to ESCAPE become ESCAPE and the byte plus one. */
enum { TERMINATOR = 0, ESCAPE = 1 };

static size_t count_escapes(Str text) {
    size_t count = 0, at = 0;
    for (; at + 8 <= text.length; at += 8) {
        uint64_t word = LOAD(uint64_t, text.data + at);
        if ((word - 0x0202020202020202) & ~word & 0x8080808080808080) break; // has a byte below 2
    }
    for (; at < text.length; at++) count += (uint8_t)text.data[at] <= ESCAPE;
    return count;
}

/* Sets each key's length to what it will be, and returns whether any string needs escapes. */
static bool measure(Keys *keys, const Chunk *chunk, ColumnList columns) {
    size_t fixed = columns.count, escapes = 0;
    for (size_t c = 0; c < columns.count; c++) {
        const Type *type = chunk->columns[columns.items[c]]->type;
        fixed += type->representation == REPRESENT_BYTES ? 1 : type->width;
    }
    for (size_t i = 0; i < keys->count; i++) keys->items[i].length = fixed;
    for (size_t c = 0; c < columns.count; c++) {
        const Column *column = chunk->columns[columns.items[c]];
        if (column->type->representation != REPRESENT_BYTES) continue;
        for (size_t i = 0; i < keys->count; i++) {
            if (column_is_null(column, i)) continue;
            Str text = COLUMN_VALUES(Str, column)[i];
            size_t more = count_escapes(text);
            keys->items[i].length += text.length + more;
            escapes += more;
        }
    }
    return escapes;
}

static char *put_string(char *to, Str text, bool may_escape) {
    if (!may_escape) return text.length ? mempcpy(to, text.data, text.length) : to;
    for (size_t i = 0; i < text.length; i++) {
        bool escaped = (uint8_t)text.data[i] <= ESCAPE;
        if (escaped) *to++ = ESCAPE;
        *to++ = (char)(text.data[i] + escaped);
    }
    return to;
}

ALWAYS_INLINE void put_integer(char *to, int64_t value, size_t width) {
    uint64_t big = htobe64(((uint64_t)value << (64 - 8 * MIN(width, 8))) ^ (1ULL << 63));
    memcpy(to, &big, MIN(width, 8));
}

static int64_t get_integer(const char *from, size_t width) {
    uint64_t big = 0;
    memcpy(&big, from, width);
    return (int64_t)(be64toh(big) ^ (1ULL << 63)) >> (64 - 8 * width);
}

/* Writes one column at each of `ends`, and moves them on. A NULL has the bytes of an empty value,
 * so that the loop for integers needs no branch. */
static void put_column(char **ends, const Column *column, size_t count, char null_mark,
                       bool may_escape) {
    const Type *type = column->type;
    if (type->representation == REPRESENT_INTEGER && !column->nulls) {
        FOR_WIDTH(
            type->width, for (size_t i = 0; i < count; i++) {
                char *to = ends[i];
                ends[i] = to + 1 + sizeof(Word);
                *to = MARK_VALUE;
                put_integer(to + 1, (int64_t)COLUMN_VALUES(Word, column)[i], sizeof(Word));
            });
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const void *value = column_get(column, i);
        char *to = ends[i];
        *to++ = value ? MARK_VALUE : null_mark;
        if (type->representation == REPRESENT_BYTES) {
            if (value) to = put_string(to, *(const Str *)value, may_escape);
            *to = TERMINATOR;
            ends[i] = to + 1;
            continue;
        }
        if (!value) {
            memset(to, 0, type->width);
        } else if (type->representation == REPRESENT_INTEGER) {
            put_integer(to, integer_load(type, value), type->width);
        } else {
            type->key_encode(value, (uint8_t *)to);
        }
        ends[i] = to + type->width;
    }
}

static void put_descending(char **ends, const Column *column, size_t count, char null_mark,
                           bool may_escape) {
    char *starts[CHUNK_ROWS_MAX];
    memcpy(starts, ends, count * sizeof *ends);
    put_column(ends, column, count, null_mark, may_escape);
    for (size_t i = 0; i < count; i++)
        for (char *at = starts[i] + 1; at < ends[i]; at++) *at = (char)~*at;
}

static void encode(Keys *keys, const Chunk *chunk, ColumnList columns, const SortOrder *orders) {
    size_t count = keys->count = chunk->rows;
    if (count > keys->capacity) {
        keys->capacity = MAX(count, MIN(keys->capacity * 2, CHUNK_ROWS_MAX));
        keys->items = mem_resize(keys->items, keys->capacity * sizeof *keys->items);
        keys->hashes = mem_resize(keys->hashes, keys->capacity * sizeof *keys->hashes);
    }
    bool may_escape = measure(keys, chunk, columns);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += keys->items[i].length;
    keys->bytes.length = 0;

    char *ends[CHUNK_ROWS_MAX], *next = buf_extend(&keys->bytes, total);
    for (size_t i = 0; i < count; i++) {
        keys->items[i].data = ends[i] = next;
        next += keys->items[i].length;
    }
    for (size_t c = 0; c < columns.count; c++) {
        SortOrder order = orders ? orders[c] : (SortOrder){0};
        char null_mark = order.nulls_first ? MARK_NULL_FIRST : MARK_NULL_LAST;
        (order.descending ? put_descending : put_column)(ends, chunk->columns[columns.items[c]],
                                                         count, null_mark, may_escape);
    }
}

static Column *without_spellings(Column *column, size_t rows) {
    if (!column->type->has_spellings) return column_ref(column);
    Column *canonical = column_new(column->type, rows);
    AUTO(buf_fini) Buf bytes = {0};
    for (size_t row = 0; row < rows; row++) {
        const Str *array = column_get(column, row);
        bytes.length = 0;
        if (array) array_put_canonical(&bytes, column->type->element, *array);
        column_set(canonical, row, array ? &(Str){bytes.data, bytes.length} : NULL);
    }
    return canonical;
}

void keys_encode_ordered(Keys *keys, const Chunk *chunk, ColumnList columns,
                         const SortOrder *orders) {
    bool has_spellings = false;
    for (size_t c = 0; c < columns.count; c++)
        has_spellings |= chunk->columns[columns.items[c]]->type->has_spellings;
    AUTO(chunk_unref)
    Chunk *canonical = has_spellings ? chunk_new(chunk->width, chunk->rows) : NULL;
    for (size_t c = 0; canonical && c < columns.count; c++) {
        Column **column = &canonical->columns[columns.items[c]];
        if (!*column) *column = without_spellings(chunk->columns[columns.items[c]], chunk->rows);
    }
    encode(keys, canonical ?: chunk, columns, orders);
}

__attribute__((flatten)) static void hash_all(Keys *keys) {
    for (size_t i = 0; i < keys->count; i++) keys->hashes[i] = hash_bytes(keys->items[i]);
}

void keys_encode(Keys *keys, const Chunk *chunk, ColumnList columns) {
    keys_encode_ordered(keys, chunk, columns, NULL);
    hash_all(keys);
}

void keys_fini(Keys *keys) {
    mem_free(keys->items);
    mem_free(keys->hashes);
    buf_fini(&keys->bytes);
    *keys = (Keys){0};
}

static const char *get_string(const char *from, Column *column, size_t row) {
    const char *end = rawmemchr(from, TERMINATOR);
    char *text = column_alloc(column, end - from), *to = text;
    for (; from < end; from++) *to++ = *from == ESCAPE ? (char)(*++from - 1) : *from;
    COLUMN_VALUES(Str, column)[row] = (Str){text, to - text};
    return end + 1;
}

static const char *get_value(const char *from, Column *column, size_t row) {
    const Type *type = column->type;
    bool is_null = *from++ != MARK_VALUE;
    if (is_null) column_set(column, row, NULL);
    if (type->representation == REPRESENT_BYTES) return get_string(from, column, row);
    if (type->representation == REPRESENT_INTEGER && !is_null) {
        int64_t value = get_integer(from, type->width);
        memcpy(column_at(column, row), &value, type->width);
    } else if (!is_null) {
        type->key_decode((const uint8_t *)from, column_at(column, row));
    }
    return from + type->width;
}

void keys_decode(const Str *keys, size_t count, Schema schema, Column **out) {
    for (size_t c = 0; c < schema.width; c++) out[c] = column_new(schema.types[c], count);
    for (size_t i = 0; i < count; i++) {
        const char *from = keys[i].data;
        for (size_t c = 0; c < schema.width; c++) from = get_value(from, out[c], i);
    }
}

void chunk_vnodes(const Chunk *chunk, ColumnList columns, Keys *scratch, Vnode *out) {
    if (!columns.count) {
        memset(out, 0, chunk->rows);
        return;
    }
    keys_encode(scratch, chunk, columns);
    for (size_t i = 0; i < chunk->rows; i++) out[i] = vnode_of_hash(scratch->hashes[i]);
}
