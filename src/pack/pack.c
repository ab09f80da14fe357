#include "pack/job.h"

#include "base/error.h"
#include "base/names.h"
#include "pack/reuse.h"
#include "pack/work.h"
#include "platform/system.h"

#include <jansson.h>

enum { DEFAULT_LEVEL = 4, HIGHEST_LEVEL = 19, DEFAULT_BUNDLE_SIZE = 8 * 1024 * 1024 };

static bool prepare(haul__pack *pack, const char *folder, const char *output) {
    haul_pack_options *options = &pack->options;
    if (!folder || !*folder || !output || !*output)
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT, "packing needs a folder and an output; name both");
    pack->is_release = !haul__ends_like(output, ".tar") && !haul__ends_like(output, ".tar.zst");
    pack->is_framed = pack->is_release ? !options->store : haul__ends_like(output, ".zst");
    if (haul__ends_like(output, ".tar.gz") || haul__ends_like(output, ".tgz") || haul__ends_like(output, ".zip"))
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                          "%s: haul writes .tar, .tar.zst or a folder; name one of those", output);
    if (options->level < 0 || options->level > HIGHEST_LEVEL)
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT, "level %d is none of zstd's; use 1 to %d", options->level,
                          HIGHEST_LEVEL);
    if (options->loose && !pack->is_release)
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                          "%s is one bundle, which has no loose files; pack to a folder", output);
    if (options->prune && !pack->is_release)
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                          "%s is one bundle, which leaves no old files to prune; pack to a folder", output);
    if (options->mipmaps && !options->cook)
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT, "only cooked images get mip levels; ask for cooking too");
    options->level = options->level ? options->level : DEFAULT_LEVEL;
    options->bundle_size = options->bundle_size ? options->bundle_size : DEFAULT_BUNDLE_SIZE;
    options->threads = options->threads ? options->threads : haul__core_count();
    options->threads = HAUL__MIN(HAUL__MAX(options->threads, 1), HAUL__PACK_MOST_THREADS);
    haul__os_info info;
    if (!haul__os_stat(folder, &info, &pack->error) || !haul__os_real_path(folder, pack->folder, &pack->error) ||
        !haul__os_real_path(output, pack->output, &pack->error))
        return false;
    /* Making the missing folder would change where the path leads, after it was checked. */
    if (strstr(pack->output, "/../") || haul__ends_like(pack->output, "/.."))
        return haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                          "%s has \"..\" after a folder that does not exist; name the output without it", output);
    return info.kind == HAUL__OS_FOLDER || haul__fail(&pack->error, HAUL_ERROR_ARGUMENT,
                                                      "%s is no folder; name the folder that holds the assets", folder);
}

bool haul__pack_advance(haul__pack *pack, uint64_t bytes) {
    pack->bytes_done += bytes;
    return !pack->options.on_progress || pack->options.on_progress(pack->options.user, pack->bytes_done, pack->bytes) ||
           haul__fail(&pack->error, HAUL_ERROR_CANCELLED, "packing was cancelled; the previous output is as it was");
}

static uint64_t size_of_all(const haul__buffer *inputs) {
    uint64_t size = 0;
    for (size_t i = 0; i < HAUL__COUNT(*inputs, haul__input); i++)
        size += HAUL__ITEMS(*inputs, haul__input)[i].size;
    return size;
}

static bool run(haul__pack *pack) {
    haul_pack_result *result = &pack->result;
    if (!haul__pack_check_output(pack) || !haul__work_locate(pack) || !haul__pack_gather(pack))
        return false;
    result->files = HAUL__COUNT(pack->inputs, haul__input);
    result->input_bytes = size_of_all(&pack->inputs);
    haul__work_open(pack);
    /* Finders read the originals. */
    if (!haul__pack_find_dependencies(pack) || !haul__pack_cook(pack) || !haul__reuse_open(pack) ||
        !haul__pack_plan(pack) || !haul__pack_plan_originals(pack))
        return false;
    pack->bytes += pack->options.loose ? size_of_all(&pack->inputs) + size_of_all(&pack->originals) : 0;
    if (!haul__pack_write_bundles(pack) ||
        (pack->is_release && (!haul__pack_plan_update(pack) || !haul__pack_write_bundles(pack) ||
                              !haul__pack_finish_release(pack, &result->output_bytes))))
        return false;
    haul__reuse_save(pack);
    result->bundles = HAUL__COUNT(pack->bundles, haul__planned);
    for (size_t i = 0; i < result->bundles; i++)
        result->output_bytes += HAUL__ITEMS(pack->bundles, haul__planned)[i].size;
    return !pack->options.prune || haul__pack_prune(pack, result);
}

static void free_inputs(haul__pack *pack, haul__buffer *inputs) {
    for (size_t i = 0; i < HAUL__COUNT(*inputs, haul__input); i++)
        haul_bytes_release(&HAUL__ITEMS(*inputs, haul__input)[i].bytes);
    haul__buffer_free(&pack->allocator, inputs);
}

bool haul_pack(const char *folder, const char *output, const haul_pack_options *options, haul_pack_result *result,
               haul_error *error) {
    haul__pack pack = {.options = options ? *options : (haul_pack_options){0}};
    if (result)
        *result = pack.result;
    if (!haul__allocator_choose(&pack.options.allocator, &pack.allocator, error))
        return false;
    bool ok = prepare(&pack, folder, output) && run(&pack);
    if (pack.has_cooked)
        haul__os_close(pack.cooked);
    haul__reuse_close(&pack);
    haul__work_close(&pack);
    json_decref(pack.image_rule.settings);
    free_inputs(&pack, &pack.inputs);
    free_inputs(&pack, &pack.originals);
    haul__buffer_free(&pack.allocator, &pack.bundles);
    haul__catalog_free(&pack.allocator, &pack.catalog);
    haul__arena_free(&pack.allocator, &pack.arena);
    if (ok && result)
        *result = pack.result;
    if (!ok && error)
        *error = pack.error;
    return ok;
}
