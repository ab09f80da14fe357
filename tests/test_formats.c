/* What a release wrote must open in every later one, so these files are never packed again. */
#include "support/check.h"
#include "support/process.h"

#include <haul/image.h>
#include <haul/protocol.h>

#include <stdio.h>
#include <string.h>

static void assert_reads(haul_store *store, const char *locator, const void *expected, size_t size) {
    haul_bytes bytes;
    haul_error error;
    if (!haul_read(store, locator, &bytes, &error))
        fail_msg("%s", error.message);
    assert_int_equal(bytes.size, size);
    assert_memory_equal(bytes.data, expected, size);
    haul_bytes_release(&bytes);
}

static void assert_whole(const char *source, bool has_large, const haul_options *options) {
    haul_error error;
    haul_store *store = haul_open(source, options, &error);
    if (!store)
        fail_msg("%s", error.message);
    haul_listing listing;
    assert_true(haul_list(store, "", &listing, NULL));
    assert_int_equal(listing.count, has_large ? 5 : 4);
    const char *long_name = listing.locators[has_large ? 2 : 1];
    assert_int_equal(strlen(long_name), 239);
    assert_reads(store, long_name, "long", 4);
    assert_reads(store, "empty", "", 0);
    assert_reads(store, "asset:///#first", "small", 5);

    static uint8_t expected[270000];
    uint32_t seed = 1;
    for (size_t i = 0; i < 2000; i++)
        expected[i] = (uint8_t)((seed = seed * 1103515245 + 12345) >> 24);
    assert_reads(store, "noise.bin", expected, 2000);
    for (size_t i = 0; i < sizeof expected; i++)
        expected[i] = (uint8_t)(i % 251);
    if (has_large)
        assert_reads(store, "level/large.bin", expected, sizeof expected);
    haul_listing_release(&listing);
    haul_close(store);
}

static void format_1_opens_whole(void **state) {
    (void)state;
    assert_whole(HAUL_FIXTURES_DIR "/format-1/release", true, NULL);
    assert_whole(HAUL_FIXTURES_DIR "/format-1/lone.tar.zst", true, NULL);
    assert_whole(HAUL_FIXTURES_DIR "/format-1/lone.tar", false, NULL);
    assert_whole(HAUL_FIXTURES_DIR "/format-1/stored", false, NULL);
    assert_whole(HAUL_FIXTURES_DIR "/format-1/stored", false, &(haul_options){.use_bundle = HAUL_BUNDLE_NEVER});
}

static void format_2_opens_whole(void **state) {
    (void)state;
    const char *release = HAUL_FIXTURES_DIR "/format-2/release", *lone = HAUL_FIXTURES_DIR "/format-2/lone.tar";
    const char *const sources[] = {release, lone};
    for (size_t i = 0; i < 2 * COUNT_OF(sources); i++) {
        haul_store *store = haul_open(sources[i / 2], NULL, NULL);
        require(store);
        haul_asset asset = haul_load(store, i % 2 ? "kept.tga" : "dropped.tga", NULL);
        assert_int_equal(haul_wait(store, asset, 0), HAUL_READY);
        assert_true(haul_origin_of(store, asset).is_cooked);
        assert_memory_equal(((const haul_image *)haul_get(store, asset, &haul_type_image))->pixels, "rgbaRGBA", 8);
        assert_reads(store, "kept.tga", "\0\0\2\0\0\0\0\0\0\0\0\0\2\0\1\0 (bgraBGRA", 26);
        haul_close(store);
    }
}

static void be_unreachable(void *user, haul_request *request) {
    (void)user;
    haul_request_unreachable(request, &(haul_error){HAUL_ERROR_NETWORK, "no link"});
}

/* The release above, synced from cdn://game.test/release. */
static void a_synced_cache_of_layout_1_opens_whole(void **state) {
    scratch *s = *state;
    process_must(s, ARGV("cp", "-R", (HAUL_FIXTURES_DIR "/synced-1"), "cache"), NULL);
    haul_protocol protocol = {.scheme = "cdn", .remote = true, .start = be_unreachable};
    assert_whole("cdn://game.test/release", true,
                 &(haul_options){.protocols = &protocol,
                                 .protocol_count = 1,
                                 .retries = HAUL_NO_RETRIES,
                                 .cache_dir = scratch_path(s, "cache")});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(format_1_opens_whole), cmocka_unit_test(format_2_opens_whole),
                                       scratch_test(a_synced_cache_of_layout_1_opens_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
