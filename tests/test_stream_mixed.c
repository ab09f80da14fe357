/* Seeded mixes of loads, reads, releases and network faults, on a budget too small for the level. Whatever happens,
 * a value is right and every load ends; once the faults stop, everything loads. */
#include "support/level.h"

#include <string.h>

enum { FILES = 24, SIZE = 250000, SEEDS = 4, STEPS = 80, FAULTS = 12 };

static reply random_fault(uint64_t *random, size_t size) {
    reply fault = {.framing = (body_framing)random_below(random, 3), .ignore_range = random_below(random, 2)};
    switch (random_below(random, 6)) {
    case 0:
        return (reply){.status = random_below(random, 3) ? 503 : 404};
    case 1:
        return (reply){.web_page = true};
    case 2:
    case 3:
        fault.at = random_below(random, size);
        fault.end = random_below(random, 2) ? BODY_RESET : BODY_CLOSED;
        return fault;
    default:
        fault.trickle = size / 20;
        fault.trickle_ms = 1;
        return fault;
    }
}

static void expect_right_if_present(const haul_bytes *bytes, blob expected) {
    assert_true(!bytes || (bytes->size == expected.size && memcmp(bytes->data, expected.data, expected.size) == 0));
}

static void play(site *t, const level *files, uint64_t random) {
    haul_asset held[FILES] = {0};
    endings *ended = scratch_alloc(t->s, sizeof *ended);
    size_t loads = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t i = random_below(&random, FILES), action = random_below(&random, 8);
        haul_bytes bytes;
        if (action == 0) {
            expect_right_if_present(haul_read(t->store, files->names[i], &bytes, NULL) ? &bytes : NULL,
                                    files->bytes[i]);
            haul_bytes_release(&bytes);
        } else if (action < 3) {
            site_frame(t);
        } else if (held[i].generation) {
            expect_right_if_present(haul_get(t->store, held[i], &haul_type_bytes), files->bytes[i]);
            haul_release(t->store, held[i]);
            held[i] = (haul_asset){0};
        } else {
            haul_load_options options = {
                .type = &haul_type_bytes, .priority = (int)action, .on_done = count_ending, .user = ended};
            held[i] = haul_load(t->store, files->names[i], &options);
            loads++;
        }
    }
    run_until(t, ended->ready + ended->failed + ended->cancelled == loads);
}

static void check_mixes(site *t, packaging kind) {
    level files = level_make(t, FILES, SIZE);
    size_t size = level_publish(t, &files, kind).size;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        print_message("seed %u\n", (unsigned)seed);
        uint64_t random = seed * PACKAGINGS + kind;
        reply faults[FAULTS];
        for (size_t i = 0; i < FAULTS; i++)
            faults[i] = random_fault(&random, size);
        server_add_script(t->web, ANY_BUNDLE, faults, FAULTS);
        site_open(t, NULL, &(haul_options){.bundle_memory = 1 + random_below(&random, size)});
        play(t, &files, random);

        /* A load may still join a download that is bound to fail, and then the next one succeeds. */
        server_clear_scripts(t->web);
        haul_group_wait(t->store, level_load(t, &files, NULL), PATIENCE_MS);
        expect_level(t, &files, level_load(t, &files, NULL));
    }
}

static void a_stock_tar_survives(void **state) {
    check_mixes(*state, STOCK_TAR);
}

static void our_tar_survives(void **state) {
    check_mixes(*state, OUR_TAR);
}

static void our_tar_zst_survives(void **state) {
    check_mixes(*state, OUR_TAR_ZST);
}

static void a_release_survives(void **state) {
    check_mixes(*state, RELEASE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        site_test(a_stock_tar_survives),
        site_test(our_tar_survives),
        site_test(our_tar_zst_survives),
        site_test(a_release_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
