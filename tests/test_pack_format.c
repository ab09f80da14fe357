/* What comes out of a pack: the same bytes each time, which both haul and stock tools read. */
#include "test_pack.h"

#include <zstd.h>

#include <fcntl.h>
#include <sys/stat.h>

static const struct {
    const char *name;
    bool store;
} outputs[] = {{"one.tar", false}, {"one.tar.zst", false}, {"release", false}, {"stored", true}};

static const char *repeated(scratch *s, const char *text, int count) {
    const char *all = "";
    while (count-- > 0)
        all = scratch_format(s, "%s%s", all, text);
    return all;
}

/* Sizes at the edges of tar's blocks and of frames, and names at the edges of tar's fields. */
static void write_corpus(scratch *s, const char *folder, bool backwards) {
    static const size_t sizes[] = {0,
                                   1,
                                   511,
                                   512,
                                   513,
                                   128 * KIB - 513,
                                   128 * KIB - 512,
                                   128 * KIB - 1,
                                   128 * KIB,
                                   128 * KIB + 1,
                                   256 * KIB - 1,
                                   256 * KIB,
                                   256 * KIB + 1,
                                   3 * MIB + 7};
    for (size_t step = 0; step < COUNT_OF(sizes); step++) {
        size_t size = sizes[backwards ? COUNT_OF(sizes) - 1 - step : step];
        write_blob(s, scratch_format(s, "%s/sizes/%zu.noise", folder, size), scratch_random(s, size, size));
        write_blob(s, scratch_format(s, "%s/sizes/%zu.words", folder, size), scratch_compressible(s, size, size));
    }
    for (size_t i = 0; i < 150; i++)
        write_blob(s, scratch_format(s, "%s/small/%zu/%zu", folder, i % 7, i), scratch_compressible(s, i, i * 37));
    const char *const names[] = {"é.txt",
                                 "日本/地図.bin",
                                 "F#.ogg",
                                 "a b%20+.png",
                                 "a.b",
                                 "a/b",
                                 "a-b",
                                 repeated(s, "n", 99),
                                 repeated(s, "n", 100),
                                 repeated(s, "n", 101),
                                 repeated(s, "n", 255),
                                 repeated(s, "é", 60),
                                 scratch_format(s, "%s/%s", repeated(s, "p", 155), repeated(s, "n", 100)),
                                 scratch_format(s, "%sfile", repeated(s, "deep-folder/", 60))};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        scratch_write_text(s, scratch_format(s, "%s/%s", folder, names[i]), names[i]);
    scratch_write_text(s, scratch_format(s, "%s/日本/終", folder), ""); /* sorts last */
}

static void pack_every_way(scratch *s, const char *folder, const char *into, int threads) {
    scratch_mkdir(s, into);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        pack(s, folder, scratch_format(s, "%s/%s", into, outputs[i].name),
             &(haul_pack_options){.store = outputs[i].store, .threads = threads, .bundle_size = MIB});
}

static void the_same_input_gives_the_same_bytes(void **state) {
    scratch *s = *state;
    write_corpus(s, "in", false);
    pack_every_way(s, "in", "first", 1);
    pack_every_way(s, "in", "threaded", 5);
    assert_same(s, "first", "threaded");

    /* Nor do the folder's name, the order of creation, times and modes matter, or output that is there already. */
    write_corpus(s, "elsewhere/copy", true);
    name_list files = find_files(s, "elsewhere", "*");
    for (size_t i = 0; i < files.count; i++) {
        const char *path = scratch_path(s, "elsewhere/%s", files.names[i]);
        const struct timespec times[2] = {{.tv_sec = (time_t)i}, {.tv_sec = (time_t)i * 1000}};
        require(utimensat(AT_FDCWD, path, times, 0) == 0 && chmod(path, i % 2 ? 0700 : 0444) == 0);
    }
    pack_every_way(s, "elsewhere/copy", "threaded", 0);
    assert_same(s, "first", "threaded");
}

static void every_output_reads_back(void **state) {
    scratch *s = *state;
    write_corpus(s, "in", false);
    pack_every_way(s, "in", "out", 0);
    assert_serves(s, open_source(s, "in", NULL), "in");
    const char *listing = listing_of(s, "in");
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        const char *source = scratch_format(s, "out/%s", outputs[i].name);
        assert_serves(s, open_source(s, source, NULL), "in");
        assert_string_equal(listing_of(s, source), listing);
    }
}

static void extract(scratch *s, const char *tool, const char *bundle) {
    process_options utf8 = {.environment = ARGV("LC_ALL=C.UTF-8")};
    assert_string_equal(process_must(s, ARGV(tool, "-xf", bundle, "-C", "extracted"), &utf8).err.data, "");
    assert_true(scratch_exists(s, "extracted/.haul-index"));
    scratch_remove(s, "extracted/.haul-index");
}

static void stock_tools_extract_every_bundle(void **state) {
    scratch *s = *state;
    write_corpus(s, "in", false);
    pack_every_way(s, "in", "out", 0);
    static const char *const tools[] = {"tar", "bsdtar"};
    for (size_t tool = 0; tool < COUNT_OF(tools); tool++) {
        for (size_t i = 0; i < COUNT_OF(outputs); i++) {
            const char *output = scratch_format(s, "out/%s", outputs[i].name);
            name_list bundles = find_files(s, output, outputs[i].store ? "*.tar" : "*.tar*");
            scratch_mkdir(s, "extracted");
            for (size_t b = 0; b < bundles.count; b++)
                extract(s, tools[tool],
                        scratch_format(s, "%s%s%s", output, *bundles.names[b] ? "/" : "", bundles.names[b]));
            assert_same(s, "in", "extracted");
            scratch_remove(s, "extracted");
        }
    }
}

static void stock_zstd_decodes_to_a_bundle(void **state) {
    scratch *s = *state;
    write_corpus(s, "in", false);
    pack(s, "in", "one.tar.zst", NULL);
    assert_memory_equal(scratch_read(s, "one.tar.zst").data, "\x28\xb5\x2f\xfd", 4);
    process_must(s, ARGV("zstd", "-qd", "one.tar.zst", "-o", "decoded.tar"), NULL);
    assert_serves(s, open_source(s, "decoded.tar", NULL), "in");
    assert_memory_equal(process_must(s, ARGV("tar", "-tf", "decoded.tar"), NULL).out.data, ".haul-index\n", 12);
}

static void only_what_compresses_changes_size(void **state) {
    scratch *s = *state;
    write_blob(s, "noise/a", scratch_random(s, 1, MIB));
    write_blob(s, "words/a", scratch_compressible(s, 1, MIB));
    haul_pack_result noise = pack(s, "noise", "noise.tar.zst", NULL);
    assert_int_equal(noise.files, 1);
    assert_int_equal(noise.bundles, 1);
    assert_int_equal(noise.input_bytes, MIB);
    assert_int_equal(noise.output_bytes, scratch_read(s, "noise.tar.zst").size);
    assert_in_range(noise.output_bytes, MIB, MIB + MIB / 100);
    assert_in_range(pack(s, "words", "words.tar.zst", NULL).output_bytes, 1, MIB / 2);
}

static void a_release_carries_its_index_compressed_too(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a.txt", "a");
    pack(s, "in", "dist", NULL);
    name_list indexes = find_files(s, "dist", "index-*.bin");
    require(indexes.count == 1);
    const char *plain = scratch_format(s, "dist/%s", indexes.names[0]), *packed = scratch_format(s, "%s.zst", plain);
    assert_contains(scratch_read(s, "dist/haul.json").data,
                    scratch_format(s, "\"packed_index\": \"%s.zst\"", indexes.names[0]));
    process_must(s, ARGV("zstd", "-d", packed, "-o", "decoded"), NULL);
    assert_same(s, "decoded", plain);
    blob frame = scratch_read(s, packed);
    assert_int_equal(ZSTD_findFrameCompressedSize(frame.data, frame.size), frame.size);
    assert_int_equal(ZSTD_getFrameContentSize(frame.data, frame.size), scratch_read(s, plain).size);
}

static void an_empty_folder_packs(void **state) {
    scratch *s = *state;
    scratch_mkdir(s, "in/nothing");
    pack_every_way(s, "in", "out", 0);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        assert_string_equal(listing_of(s, scratch_format(s, "out/%s", outputs[i].name)), "");
    assert_string_equal(process_must(s, ARGV("tar", "-tf", "out/one.tar.zst"), NULL).out.data, ".haul-index\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_same_input_gives_the_same_bytes),        scratch_test(every_output_reads_back),
        scratch_test(stock_tools_extract_every_bundle),           scratch_test(stock_zstd_decodes_to_a_bundle),
        scratch_test(only_what_compresses_changes_size),          scratch_test(an_empty_folder_packs),
        scratch_test(a_release_carries_its_index_compressed_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
