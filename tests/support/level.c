#include "support/level.h"

#include "support/process.h"

#include <string.h>

level level_make(site *t, size_t count, size_t size) {
    level files = {count, scratch_alloc(t->s, count * sizeof *files.names),
                   scratch_alloc(t->s, count * sizeof *files.bytes)};
    for (size_t i = 0; i < count; i++) {
        files.names[i] = scratch_format(t->s, "%03zu.bin", i);
        files.bytes[i] = scratch_compressible(t->s, i, size);
        scratch_write(t->s, scratch_format(t->s, "level/%s", files.names[i]), files.bytes[i].data, size);
    }
    return files;
}

void level_change(site *t, const level *files, size_t index, uint64_t seed) {
    blob bytes = files->bytes[index] = scratch_random(t->s, seed, files->bytes[index].size);
    scratch_write(t->s, scratch_format(t->s, "level/%s", files->names[index]), bytes.data, bytes.size);
}

level level_make_noise(site *t, size_t count, size_t size) {
    level files = level_make(t, count, 0);
    for (size_t i = 0; i < count; i++) {
        files.bytes[i].size = size;
        level_change(t, &files, i, i);
    }
    return files;
}

void level_put_loose(site *t, const level *files) {
    for (size_t i = 0; i < files->count; i++)
        site_put(t, files->names[i], files->bytes[i]);
}

blob level_tar(site *t, const level *files, const char *name, size_t first, size_t end) {
    const char *list = "";
    for (size_t i = first; i < end; i++)
        list = scratch_format(t->s, "%s%s\n", list, files->names[i]);
    process_options input = {.input = list, .input_size = strlen(list)};
    return site_put(
        t, name, process_must(t->s, ARGV("tar", "--format=ustar", "-cf", "-", "-C", "level", "-T", "-"), &input).out);
}

haul_pack_result level_pack(site *t, const char *output, const haul_pack_options *options) {
    haul_pack_result result;
    haul_error error;
    if (!haul_pack(scratch_path(t->s, "level"), scratch_path(t->s, "%s", output), options, &result, &error))
        check_failed(error.message, __FILE__, __LINE__);
    return result;
}

void level_catalog(site *t, const level *files, const char *const *archives) {
    const char *assets = "", *bundles = "";
    for (size_t i = 0; i < files->count; i++)
        assets = scratch_format(t->s, "%s%s\"%s\"", assets, i ? ", " : "", files->names[i]);
    for (size_t i = 0; archives[i]; i++)
        bundles = scratch_format(t->s, "%s%s{\"file\": \"%s\", \"assets\": [%s]}", bundles, i ? ", " : "", archives[i],
                                 assets);
    site_put_text(t, "haul.json", scratch_format(t->s, "{\"bundles\": [%s]}", bundles));
}

blob level_publish(site *t, const level *files, packaging kind) {
    site_close(t);
    scratch_remove(t->s, "www");
    scratch_mkdir(t->s, "www");
    if (kind == RELEASE) {
        assert_int_equal(level_pack(t, "www", &(haul_pack_options){.level = 1}).bundles, 1);
        char *found = process_must(t->s, ARGV("find", "www", "-name", ANY_BUNDLE), NULL).out.data;
        return scratch_read(t->s, strsep(&found, "\n"));
    }
    const char *name = kind == OUR_TAR_ZST ? "level.tar.zst" : "level.tar";
    const char *path = scratch_format(t->s, "www/%s", name);
    if (kind == STOCK_TAR)
        level_tar(t, files, name, 0, files->count);
    else
        level_pack(t, path, &(haul_pack_options){.level = 1});
    level_catalog(t, files, ARGV(name));
    return scratch_read(t->s, path);
}

haul_group level_load(site *t, const level *files, endings *ended) {
    haul_load_options options = {.type = &haul_type_bytes, .on_done = ended ? count_ending : NULL, .user = ended};
    return haul_group_load(t->store, files->names, files->count, &options);
}

void expect_level(site *t, const level *files, haul_group group) {
    haul_group_wait(t->store, group, PATIENCE_MS);
    for (size_t i = 0; i < files->count; i++)
        expect_bytes(t, haul_group_item(t->store, group, i), files->bytes[i]);
}
