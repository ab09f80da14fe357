/* Willem van Schaik's PngSuite, against hashes of the pixels that other decoders give. */
#include "test_image.h"

#include "support/process.h"
#include "support/server.h"

#include <stdio.h>

#define SUITE HAUL_SHARED_DIR "/formats/png"

enum { SUITE_SIZE = 161 };

static rig *with_suite(void **state) {
    rig *r = *state;
    if (!scratch_exists(r->s, SUITE "/expected.tsv"))
        skip();
    const char *suite = SUITE;
    process_must(r->s, ARGV("cp", "-RL", "--no-preserve=mode", suite, "png"), NULL);
    return r;
}

static void expect_suite(rig *r, const char *source, bool is_bundled) {
    haul_store *store = rig_open(r, source, NULL);
    const char *sums = "";
    size_t count = 0;
    const char *table = scratch_read(r->s, "png/expected.tsv").data;
    for (const char *line = strchr(table, '\n'); line && line[1]; line = strchr(line + 1, '\n'), count++) {
        char name[32], width[8], height[8], high_byte[65], rounded[65];
        require(sscanf(line, "%31s %7s %7s %*s %*s %*s %64s %64s", name, width, height, high_byte, rounded) == 5);
        haul_asset asset = haul_load(store, name, NULL);
        const haul_image *image = image_of(r, asset);
        assert_string_equal(scratch_format(r->s, "%u", image->width), width);
        assert_string_equal(scratch_format(r->s, "%u", image->height), height);
        assert_int_equal(haul_origin_of(store, asset).bundle != NULL, is_bundled);
        const char *path =
            scratch_write(r->s, scratch_format(r->s, "pixels/%s", name), image->pixels, image->levels[0].size);
        sums = scratch_format(r->s, "%s%s  %s\n", sums, *rounded == '-' ? high_byte : rounded, host_path(path));
    }
    assert_int_equal(count, SUITE_SIZE);
    process_result check = process_run(r->s, ARGV("sha256sum", "--check", "--quiet", "--strict"),
                                       &(process_options){.input = sums, .input_size = strlen(sums)});
    assert_string_equal(check.out.data, "");
    assert_int_equal(check.status, 0);
    rig_close(r);
}

static void loose(void **state) {
    rig *r = with_suite(state);
    expect_suite(r, scratch_path(r->s, "png"), false);
}

static void from_a_bundle(void **state) {
    rig *r = with_suite(state);
    process_must(r->s, ARGV("tar", "-caf", "local/png.tar.zst", "-C", "png", "."), NULL);
    rig_write(r, "haul.json", "{\"bundles\": [{\"file\": \"png.tar.zst\", \"assets\": [\"*.png\"]}]}");
    expect_suite(r, r->local, true);
}

static void over_http(void **state) {
    rig *r = with_suite(state);
    expect_suite(r, server_url(server_start(r->s, "png")), false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_tests(loose),
        rig_test_in(from_a_bundle, workers),
        rig_test_in(over_http, workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
