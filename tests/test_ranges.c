/* Which bytes of a bundle are asked for, and in how many requests. */
#include "support/level.h"
#include "support/process.h"

#include <string.h>

enum { FILES = 400, SIZE = 30000, LARGE = FILES * SIZE };

typedef enum form { LONE, LONE_ZST, IN_RELEASE, ZIP, ZIP_IN_CATALOG, FORMS } form;

/* Returns the Source. */
static const char *publish(site *t, form kind) {
    scratch_remove(t->s, "www");
    scratch_mkdir(t->s, "www");
    if (kind >= ZIP) {
        process_must(
            t->s,
            ARGV("bsdtar", "--options", "zip:compression=store", "-a", "-cf", "www/level.zip", "-C", "level", "."),
            NULL);
        if (kind == ZIP)
            return site_url(t, "level.zip");
        site_put_text(t, "haul.json",
                      scratch_format(t->s, "{\"bundles\": [{\"file\": \"level.zip\", \"size\": %d}]}", LARGE));
        return NULL;
    }
    const char *name = kind == LONE ? "level.tar" : kind == LONE_ZST ? "level.tar.zst" : "";
    level_pack(t, scratch_format(t->s, "www/%s", name),
               &(haul_pack_options){.level = 1, .bundle_size = 2 * (uint64_t)LARGE});
    return *name ? site_url(t, name) : NULL;
}

static server_counts since(site *t, server_counts before) {
    server_counts now = server_count(t->web);
    return (server_counts){.requests = now.requests - before.requests,
                           .body_bytes = now.body_bytes - before.body_bytes};
}

static void only_what_is_asked_for_comes_of_a_large_bundle(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    for (form kind = 0; kind < FORMS; kind++) {
        const char *source = publish(t, kind);
        server_counts before = server_count(t->web);
        site_open(t, source, NULL);
        expect_bytes(t, site_load(t, files.names[200]), files.bytes[200]);
        site_idle(t);
        assert_in_range(since(t, before).body_bytes, SIZE, 700000);

        /* Two runs of neighbours. bsdtar stores them in the folder's order, which is none. */
        const char *names[20];
        for (size_t i = 0; i < 20; i++)
            names[i] = files.names[i < 10 ? 50 + i : 130 + 2 * (i - 10)];
        before = server_count(t->web);
        haul_group group = haul_group_load(t->store, names, 20, NULL);
        assert_int_equal(watch_progress(t, group).state, HAUL_READY);
        expect_bytes(t, haul_group_item(t->store, group, 19), files.bytes[148]);
        assert_in_range(since(t, before).body_bytes, 10 * SIZE, 40 * SIZE);
        if (kind < ZIP && t->threads == HAUL_NO_THREADS)
            assert_int_equal(since(t, before).requests, 2);
        assert_int_equal(t->warning_count, 0);
    }
}

static void all_of_a_large_bundle_comes_once(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    for (form kind = 0; kind < FORMS; kind++) {
        const char *source = publish(t, kind);
        server_counts before = server_count(t->web);
        site_open(t, source, NULL);
        expect_level(t, &files, level_load(t, &files, NULL));
        assert_in_range(since(t, before).body_bytes, LARGE, LARGE * 11 / 10);
        if (t->threads == HAUL_NO_THREADS)
            assert_in_range(since(t, before).requests, 1, 5);
        if (kind >= ZIP)
            continue;
        before = server_count(t->web);
        site_open(t, source, NULL);
        for (size_t i = 0; i < FILES; i++)
            expect_read(t, files.names[i], files.bytes[i]);
        assert_in_range(since(t, before).requests, 1, 14);
        assert_in_range(since(t, before).body_bytes, LARGE, LARGE * 11 / 10);
    }
}

static void a_small_bundle_comes_whole_in_one_request(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 9, SIZE);
    for (form kind = 0; kind < ZIP_IN_CATALOG; kind++) {
        const char *source = publish(t, kind);
        size_t before = server_requests(t->web, "*.[tz][ai][rp]*");
        site_open(t, source, NULL);
        haul_asset held = site_load(t, files.names[4]);
        expect_bytes(t, held, files.bytes[4]);
        expect_level(t, &files, level_load(t, &files, NULL));
        assert_int_equal(server_requests(t->web, "*.[tz][ai][rp]*") - before, 1);
    }
}

static void an_urgent_asset_overtakes_a_bulk_download(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 100, SIZE);
    publish(t, IN_RELEASE);
    server_script(t->web, ANY_BUNDLE, {.hold = true, .at = 3 * (size_t)SIZE});
    site_open(t, NULL, &(haul_options){.http.max_connections = 1});
    haul_group bulk = level_load(t, &files, NULL);
    expect_bytes(t, haul_group_item(t->store, bulk, 0), files.bytes[0]);
    haul_asset urgent = haul_group_item(t->store, bulk, 90);
    haul_raise_priority(t->store, urgent, 1);
    expect_bytes(t, urgent, files.bytes[90]);
    expect_read(t, files.names[70], files.bytes[70]);
    assert_int_equal(server_count(t->web).holding, 1);
    server_release(t->web);
    expect_level(t, &files, bulk);
    assert_int_equal(server_requests(t->web, ANY_BUNDLE), 3);
}

static void a_range_that_nobody_wants_stops(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 6, 2000000);
    publish(t, IN_RELEASE);
    site_open(t, NULL, NULL);
    expect_bytes(t, site_load(t, files.names[0]), files.bytes[0]);
    server_script(t->web, ANY_BUNDLE, {.hold = true, .at = 1000});
    haul_asset unwanted = site_load(t, files.names[4]);
    run_until(t, server_count(t->web).holding == 1);
    size_t closed = server_count(t->web).closed;
    haul_release(t->store, unwanted);
    run_until(t, server_count(t->web).closed > closed);
}

static void servers_without_ranges_or_versions_still_work(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    const reply servers[] = {{.ignore_range = true},
                             {.tag = ""},
                             {.ignore_range = true, .tag = "", .framing = FRAMED_BY_CHUNKS},
                             {.longest_range = 100000}};
    for (form kind = LONE_ZST; kind <= ZIP; kind++) {
        const char *source = publish(t, kind);
        for (size_t i = 0; i < COUNT_OF(servers); i++) {
            reply answer = servers[i];
            answer.forever = true;
            server_add_script(t->web, "*.[tz][ai][rp]*", &answer, 1);
            server_counts before = server_count(t->web);
            site_open(t, source, &(haul_options){.bundle_memory = kind == ZIP ? 5000000 : 0});
            expect_bytes(t, site_load(t, files.names[200]), files.bytes[200]);
            expect_read(t, files.names[100], files.bytes[100]);
            expect_level(t, &files, level_load(t, &files, NULL));
            assert_in_range(since(t, before).body_bytes, LARGE, LARGE * 3 / 2);
        }
    }
}

static void an_archive_that_changes_between_ranges_is_never_mixed(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    for (form kind = LONE; kind <= ZIP; kind += ZIP) {
        site_open(t, publish(t, kind), NULL);
        expect_read(t, files.names[100], files.bytes[100]);
        for (size_t i = 0; i < FILES; i++)
            level_change(t, &files, i, (uint64_t)1000 * (kind + 1) + i);
        publish(t, kind);
        /* What lies in the head that is at hand may load as it was, until the next range shows the change. */
        haul_group group = level_load(t, &files, NULL);
        assert_int_equal(haul_group_wait(t->store, group, PATIENCE_MS), HAUL_READY);
        for (size_t i = 0; i < FILES; i += 7)
            expect_read(t, files.names[i], files.bytes[i]);
    }
}

static void a_long_index_is_read_by_pages(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 12000, 400);
    publish(t, LONE);
    site_open(t, site_url(t, "level.tar"), NULL);
    expect_read(t, files.names[9999], files.bytes[9999]);
    assert_in_range(server_count(t->web).body_bytes, 400, 600000);
    assert_contains(expect_read_failure(t, "9999.bim", HAUL_ERROR_NOT_FOUND), "9999.bin");
    site_open(t, site_url(t, "level.tar"), NULL);
    haul_listing listing;
    assert_true(haul_list(t->store, "", &listing, NULL));
    assert_int_equal(listing.count, files.count);
    haul_listing_release(&listing);
    site_open(t, site_url(t, "level.tar"), NULL);
    expect_level(t, &files, level_load(t, &files, NULL));
}

static void an_archive_is_cached_by_its_ranges(void **state) {
    site *t = *state;
    level files = level_make_noise(t, FILES, SIZE);
    const haul_options cached = {.cache_dir = scratch_path(t->s, "cache")};
    for (form kind = LONE_ZST; kind <= ZIP; kind += 2) {
        const char *source = publish(t, kind);
        for (int run = 0; run < 3; run++) {
            server_set_down(t->web, run == 2);
            server_counts before = server_count(t->web);
            site_open(t, source, &cached);
            expect_read(t, files.names[100], files.bytes[100]);
            expect_bytes(t, site_load(t, files.names[200]), files.bytes[200]);
            assert_int_equal(haul_is_offline(t->store), run == 2);
            assert_in_range(since(t, before).body_bytes, 0, run ? 0 : 1000000);
            assert_true(!run || since(t, before).requests == (run == 1));
        }
        server_set_down(t->web, false);
    }
}

static void bytes_that_were_damaged_on_their_way_do_not_stay_cached(void **state) {
    site *t = *state;
    level files = level_make_noise(t, 3, SIZE);
    const haul_options cached = {.cache_dir = scratch_path(t->s, "cache")};
    const char *source = publish(t, LONE);
    blob damaged = scratch_read(t->s, "www/level.tar");
    damaged.data[damaged.size / 2] ^= 1;
    server_script(t->web, "level.tar", {.body = damaged, .tag = "\"1\""}, {.tag = "\"1\"", .forever = true});
    site_open(t, source, &cached);
    expect_read_failure(t, files.names[1], HAUL_ERROR_CORRUPT);
    site_open(t, source, &cached);
    expect_read(t, files.names[1], files.bytes[1]);
}

static void a_url_is_an_archive_by_its_content(void **state) {
    site *t = *state;
    level files = level_make(t, 3, 1000);
    scratch_write_text(t->s, "level/haul.json", "{\"tags\": {\"t\": [\"0*\"]}, \"ids\": {\"i\": \"001.bin\"}}");
    for (const char *const *format = ARGV("--format=zip", "--gzip", "--format=pax"); *format; format++) {
        process_must(t->s, ARGV("bsdtar", *format, "-cf", "www/7", "-C", "level", "."), NULL);
        site_open(t, site_url(t, "7"), NULL);
        expect_level(t, &files, level_load(t, &files, NULL));
        site_open(t, site_url(t, "7"), NULL);
        expect_read(t, "asset:///#i", files.bytes[1]);
        site_open(t, site_url(t, "7"), NULL);
        expect_level(t, &files, haul_group_load_tag(t->store, "t", NULL));
        site_open(t, site_url(t, "7"), NULL);
        expect_level(t, &files, haul_group_load_folder(t->store, "", NULL));
    }
    site_put_text(t, "folder/a", "a");
    site_open(t, site_url(t, "folder"), NULL);
    expect_read_failure(t, "b", HAUL_ERROR_NOT_FOUND);
    expect_read(t, "a", (blob){"a", 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(only_what_is_asked_for_comes_of_a_large_bundle),
        site_test(all_of_a_large_bundle_comes_once),
        site_test(a_small_bundle_comes_whole_in_one_request),
        site_test(an_urgent_asset_overtakes_a_bulk_download),
        site_test(a_range_that_nobody_wants_stops),
        site_test(servers_without_ranges_or_versions_still_work),
        site_test(an_archive_that_changes_between_ranges_is_never_mixed),
        site_test(a_long_index_is_read_by_pages),
        site_test(an_archive_is_cached_by_its_ranges),
        site_test(bytes_that_were_damaged_on_their_way_do_not_stay_cached),
        site_test(a_url_is_an_archive_by_its_content),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
