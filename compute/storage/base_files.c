/* The manifest is a frame whose head has an entry for each file: its database, its name, and either
 * its length and object or its bytes. */
#include "compute/storage/base_files.h"

#include "common/files.h"
#include "compute/storage/database.h"
#include "compute/storage/object_frame.h"
#include "compute/storage/state_merge.h"

#include <inttypes.h>
#include <sys/random.h>

static const ObjectFormat manifest_format = {{'T', 'M', 'K', 'B'}, 1};

enum { ENTRY_OBJECT = 0, ENTRY_INLINE = 1 };

typedef struct BaseFile {
    ObjectName object;
    uint64_t bytes;
} BaseFile;

void base_files_init(BaseFiles *base, ObjectStore *objects) {
    *base = (BaseFiles){objects, MAP_OF(BaseFile)};
}

void base_files_fini(BaseFiles *base) {
    map_fini(&base->files);
}

uint64_t base_files_bytes(const BaseFiles *base) {
    uint64_t bytes = 0;
    MAP_EACH (BaseFile, file, &base->files) bytes += file->bytes;
    return bytes;
}

static Error *fetch_file(BaseFiles *base, const BaseFile *file, const char *path) {
    TRY(base->objects->kind->get_file(base->objects, file->object.text, path));
    struct stat status;
    if (stat(path, &status) != 0) return error_from_errno("could not examine \"%s\"", path);
    return (uint64_t)status.st_size == file->bytes ? NULL : object_damaged(file->object.text);
}

static Error *fetch_entry(BaseFiles *base, const char *manifest, Reader *in, const char *folder) {
    uint8_t database = READ(uint8_t, in);
    Str name = read_sized(in);
    bool is_inline = READ(uint8_t, in) == ENTRY_INLINE;
    BaseFile file = {.bytes = is_inline ? 0 : read_varint(in)};
    Str content = read_sized(in);
    if (in->overrun || database >= DATABASE_KINDS || memchr(name.data, '/', name.length) ||
        (!is_inline && content.length >= sizeof file.object.text))
        return object_damaged(manifest);

    AUTO(mem_free) char *place = mem_printf("%s/%.*s", database_names[database], STR_ARG(name));
    AUTO(mem_free) char *path = mem_printf("%s/%s", folder, place);
    if (is_inline) return file_write(path, &content, 1);
    memcpy(file.object.text, content.data, content.length);
    *(BaseFile *)map_put(&base->files, str_of(place)) = file;
    return fetch_file(base, &file, path);
}

Error *base_files_fetch(BaseFiles *base, const Pb__Base *stored, const char *folder) {
    AUTO(buf_fini) Buf manifest = {0};
    TRY(base->objects->kind->get(base->objects, stored->manifest, 0, UINT32_MAX, &manifest));
    Reader in = {0};
    TRY(frame_open(manifest_format, stored->manifest, buf_str(&manifest), &in.rest));
    for (size_t i = 0; i < DATABASE_KINDS; i++) {
        AUTO(mem_free) char *path = mem_printf("%s/%s", folder, database_names[i]);
        TRY(folder_make(path));
    }
    while (in.rest.length) TRY(fetch_entry(base, stored->manifest, &in, folder));
    return NULL;
}

void base_files_keep_only(BaseFiles *base, const Pb__Base *committed) {
    AUTO(map_fini) Map named = MAP_OF(bool);
    for (size_t i = 0; committed && i < committed->n_objects; i++)
        *(bool *)map_put(&named, str_of(committed->objects[i])) = true;
    Map kept = MAP_OF(BaseFile);
    MAP_EACH (BaseFile, file, &base->files)
        if (map_get(&named, str_of(file->object.text)))
            *(BaseFile *)map_put(&kept, map_key(&base->files, file)) = *file;
    map_fini(&base->files);
    base->files = kept;
}

typedef struct Uploader {
    BaseFiles *base;
    const BaseUpload *upload;
    Arena *arena;
    uint64_t id; // sets its objects apart: two restores of one base use the same file numbers
    DatabaseKind database;
    Buf manifest;
    Map files;
    VEC(char *) objects, added;
} Uploader;

static ObjectName new_object(Uploader *uploader, const char *suffix) {
    char *file = arena_printf(uploader->arena, "%016" PRIx64 "-%s", uploader->id, suffix);
    ObjectName name = base_object_name(uploader->upload->generation, uploader->upload->node, file);
    arena_push(uploader->arena, &uploader->added,
               arena_cstring(uploader->arena, str_of(name.text)));
    return name;
}

static Error *add_table_file(Uploader *uploader, const char *name, const char *path,
                             uint64_t bytes) {
    const char *database = database_names[uploader->database];
    Str place = str_of(arena_printf(uploader->arena, "%s/%s", database, name));
    BaseFile *file = map_put(&uploader->files, place);
    const BaseFile *known = map_get(&uploader->base->files, place);
    if (known) {
        *file = *known;
    } else {
        const char *suffix = arena_printf(uploader->arena, "%s-%s", database, name);
        *file = (BaseFile){new_object(uploader, suffix), bytes};
        ObjectStore *objects = uploader->base->objects;
        TRY(objects->kind->put_file(objects, file->object.text, path));
    }
    Str object = str_of(file->object.text);
    arena_push(uploader->arena, &uploader->objects, arena_cstring(uploader->arena, object));
    BUF_PUT(uint8_t, &uploader->manifest, ENTRY_OBJECT);
    buf_put_varint(&uploader->manifest, file->bytes);
    buf_put_sized(&uploader->manifest, object);
    return NULL;
}

static Error *add_file(void *owner, const char *name, const struct stat *status) {
    Uploader *uploader = owner;
    if (*uploader->upload->is_over) return error_interrupted();
    const char *extension = strchrnul(name, '.');
    // The log is always empty, and options are given anew at each opening.
    if (strcmp(extension, ".log") == 0 || strncmp(name, "OPTIONS", strlen("OPTIONS")) == 0)
        return NULL;
    char *path = arena_printf(uploader->arena, "%s/%s/%s", uploader->upload->folder,
                              database_names[uploader->database], name);
    BUF_PUT(uint8_t, &uploader->manifest, uploader->database);
    buf_put_sized(&uploader->manifest, str_of(name));
    if (strcmp(extension, ".sst") == 0)
        return add_table_file(uploader, name, path, status->st_size);

    AUTO(buf_fini) Buf content = {0};
    TRY(file_read(path, &content));
    BUF_PUT(uint8_t, &uploader->manifest, ENTRY_INLINE);
    buf_put_sized(&uploader->manifest, buf_str(&content));
    return NULL;
}

static Error *upload_all(Uploader *uploader, Pb__Base *out) {
    buf_extend(&uploader->manifest, FRAME_BYTES);
    for (; uploader->database < DATABASE_KINDS; uploader->database++) {
        char *folder = arena_printf(uploader->arena, "%s/%s", uploader->upload->folder,
                                    database_names[uploader->database]);
        TRY(folder_visit(folder, add_file, uploader));
    }
    frame_seal(manifest_format, &uploader->manifest);
    ObjectName name = new_object(uploader, "manifest");
    ObjectStore *objects = uploader->base->objects;
    TRY(objects->kind->put(objects, name.text, (Str[]){buf_str(&uploader->manifest)}, 1));

    out->manifest = vec_last(&uploader->added);
    arena_push(uploader->arena, &uploader->objects, out->manifest);
    out->objects = uploader->objects.items;
    out->n_objects = uploader->objects.count;
    return NULL;
}

Error *base_files_upload(BaseFiles *base, const BaseUpload *upload, Arena *arena, Pb__Base *out) {
    Uploader uploader = {base, upload, arena, .files = MAP_OF(BaseFile)};
    CHECK(getrandom(&uploader.id, sizeof uploader.id, 0) == sizeof uploader.id);
    Error *error = upload_all(&uploader, out);
    buf_fini(&uploader.manifest);
    if (error) {
        // What stays behind is an orphan, which meta collects.
        VEC_EACH (name, &uploader.added) {
            AUTO(error_free) Error *failure = base->objects->kind->remove(base->objects, *name);
            if (failure) break; // each would wait for a store that is down
        }
        map_fini(&uploader.files);
        return error;
    }
    map_fini(&base->files);
    base->files = uploader.files;
    return NULL;
}
