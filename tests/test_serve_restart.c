/* Hot reload when `haul serve` comes and goes, or the server is another. */
#include "test_serve_watch.h"

#include "support/server.h"

#include <signal.h>

static served serve_again(rig *r, const served *before) {
    return SERVE(r->s, "local", "--port", scratch_format(r->s, "%d", before->port));
}

static void a_server_may_start_late_and_restart(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "one");
    rig_write(r, "same.node", "same");
    served web = SERVE(r->s, "local");
    stop_serving(&web, SIGTERM);
    watch(r, &web, "", true);
    haul_asset a = load(r, "a.node");
    rig_failed(r, a);
    web = serve_again(r, &web);
    until_text(r, a, "one");
    haul_asset same = load_ready(r, "same.node");
    forget_events(r);

    stop_serving(&web, SIGTERM);
    rig_write(r, "a.node", "two");
    /* The store finds the server gone, which must not make it trust its cache once the server is back. */
    rig_read_error(r, "absent.node");
    serve_again(r, &web);
    until_text(r, a, "two");
    drain(r);
    assert_told(r, a, "M");
    assert_told(r, same, "");
    rig_write(r, "same.node", "changed");
    until_text(r, same, "changed");
}

static void a_mount_reloads_past_the_cache_until_it_is_unmounted(void **state) {
    rig *r = *state;
    rig_write(r, "a.node", "base");
    rig_write(r, "b.node", "base");
    scratch_write_text(r->s, "mod/a.node", "one");
    served web = SERVE(r->s, "mod");
    node_open(r, r->local, &(haul_options){.watch = true, .cache_dir = scratch_path(r->s, "cache")});
    assert_true(haul_mount(r->store, web.url, NULL, NULL));
    haul_asset a = load_ready(r, "a.node"), b = load_ready(r, "b.node");
    assert_text(r, a, "one");
    scratch_write_text(r->s, "mod/a.node", "two");
    scratch_write_text(r->s, "mod/b.node", "added");
    until_text(r, a, "two");
    until_text(r, b, "added");
    assert_true(haul_unmount(r->store, web.url, NULL));
    until_text(r, a, "base");
}

static void another_server_is_asked_once(void **state) {
    rig *r = *state;
    require(setenv("no_proxy", "*", 1) == 0);
    server *web = server_start(r->s, "www");
    enum { SERVERS = 4 };
    server_script(web, "ax/.haul-changes", {.status = 404});
    server_script(web, "bx/.haul-changes", {.status = 403});
    server_script(web, "cx/.haul-changes", {.web_page = true});
    server_script(web, "dx/.haul-changes", {.body = {"haul-changes\n", 13}});
    node_open(r, r->local, &(haul_options){.watch = true});
    for (size_t i = 0; i < SERVERS; i++) {
        char scheme[] = {(char)('a' + i), 'x', 0};
        scratch_write_text(r->s, scratch_format(r->s, "www/%s/a.node", scheme), "a");
        assert_true(haul_bind(r->store, scheme, scratch_format(r->s, "%s/%s", server_url(web), scheme), NULL, NULL));
        assert_text(r, load_ready(r, scratch_format(r->s, "%s://a.node", scheme)), "a");
    }
    /* A fault says nothing about what the server is. The second question to this one shows that time has passed. */
    server_script(web, "busy/.haul-changes", {.status = 503});
    assert_true(haul_bind(r->store, "busy", scratch_format(r->s, "%s/busy", server_url(web)), NULL, NULL));
    rig_until(r, count_occurrences(r->warnings, "not served by haul serve") == SERVERS + 1);
    assert_int_equal(server_requests(web, "busy/.haul-changes"), 2);
    assert_int_equal(server_requests(web, "?x/.haul-changes"), SERVERS);
}

static void a_store_that_does_not_watch_never_asks(void **state) {
    rig *r = *state;
    require(setenv("no_proxy", "*", 1) == 0);
    server *web = server_start(r->s, "www");
    scratch_write_text(r->s, "www/a.node", "a");
    node_open(r, server_url(web), NULL);
    load_ready(r, "a.node");
    drain(r);
    assert_int_equal(server_requests(web, "*haul-changes"), 0);
}

static void closing_does_not_wait_for_an_answer(void **state) {
    rig *r = *state;
    require(setenv("no_proxy", "*", 1) == 0);
    server *web = server_start(r->s, "www");
    server_script(web, ".haul-changes", {.silent = true});
    node_open(r, server_url(web), &(haul_options){.watch = true});
    load(r, "a.node");
    rig_until(r, server_count(web).holding == 1);
    rig_close(r);
    assert_int_equal(server_requests(web, ".haul-changes"), 1);
}

static void load_shows_remote_changes(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a.txt", "one");
    served web = SERVE(s, "www");
    process *child = process_start(
        s,
        ARGV("sh", "-c", "exec \"$@\" >out 2>&1", "sh", haul_command(), "load", "--watch", "--from", web.url, "a.txt"),
        NULL);
    await_text(s, "out", "watching");
    scratch_write_text(s, "www/a.txt", "two");
    await_text(s, "out", "modified  a.txt\n");
    check_exit(process_stop(child, SIGTERM), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        rig_test_in(a_server_may_start_late_and_restart, workers),
        rig_test(a_mount_reloads_past_the_cache_until_it_is_unmounted),
        rig_test(another_server_is_asked_once),
        rig_test(a_store_that_does_not_watch_never_asks),
        rig_tests(closing_does_not_wait_for_an_answer),
        scratch_test(load_shows_remote_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
