/* What the command does while it runs: the progress bar, flushed lines and signals. */
#include "test_cli.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HANG_GUARD_MS = 60000 };

/* A terminal, held open at both ends so that neither side sees the other come and go. */
typedef struct channel {
    const char *path;
    int ours, theirs;
    char received[16384];
    size_t size;
} channel;

static void close_channel(void *argument) {
    channel *link = argument;
    close(link->ours);
    close(link->theirs);
}

static channel *hold_channel(scratch *s, int ours, const char *path) {
    channel *link = scratch_alloc(s, sizeof *link);
    link->path = scratch_format(s, "%s", path);
    link->ours = ours;
    link->theirs = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    require(link->ours >= 0 && link->theirs >= 0);
    scratch_defer(s, close_channel, link);
    return link;
}

static channel *open_terminal(scratch *s) {
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    return hold_channel(s, master, ptsname(master));
}

static const char *read_until(channel *link, const char *awaited) {
    while (!strstr(link->received, awaited)) {
        require(poll(&(struct pollfd){.fd = link->ours, .events = POLLIN}, 1, HANG_GUARD_MS) == 1);
        ssize_t count = read(link->ours, link->received + link->size, sizeof link->received - 1 - link->size);
        require(count > 0);
        link->size += (size_t)count;
    }
    return link->received;
}

#define START_ON(s, terminal, ...) \
    process_start(s, ARGV("sh", "-c", "exec \"$@\" 2>\"$0\"", (terminal)->path, haul_command(), __VA_ARGS__), NULL)

static void a_terminal_gets_a_bar_that_is_wiped(void **state) {
    scratch *s = *state;
    write_game(s);
    channel *terminal = open_terminal(s);
    process *child = START_ON(s, terminal, "pack", "game", "-o", "dist");
    assert_contains(read_until(terminal, "    \rhaul: packed"), "\r[");
    check_exit(process_wait(child), 0);

    terminal = open_terminal(s);
    child = START_ON(s, terminal, "load", "--from", "dist", "--all");
    assert_contains(read_until(terminal, "    \rhaul: loaded"), "\r[");
    assert_lacks(check_exit(process_wait(child), 0).out.data, "\r");
}

static void a_file_gets_no_bar(void **state) {
    write_game(*state);
    assert_lacks(HAUL(*state, 0, "pack", "game", "-o", "dist").err.data, "\r");
    assert_lacks(HAUL(*state, 0, "load", "--from", "dist", "--all").err.data, "\r");
}

static void a_json_line_arrives_while_others_load(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "a.txt", "a");
    scratch_write_text(s, "hold", "");
    const char *script = "while [ -e hold ]; do sleep 0.02; done | \"$@\" >out";
    process *child =
        process_start(s, ARGV("sh", "-c", script, "sh", haul_command(), "load", "--json", "stdio://in", "a.txt"), NULL);
    assert_contains(await_text(s, "out", "\n"), "\"a.txt\"");
    assert_true(process_is_running(child));

    scratch_remove(s, "hold");
    await_text(s, "out", "stdio://in");
    check_exit(process_wait(child), 0);
}

static void a_signal_cancels_a_pack_cleanly(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "in/a.txt", "old");
    HAUL(s, 0, "pack", "in", "-o", "dist");
    process_must(s, ARGV("cp", "-r", "dist", "before"), NULL);
    /* At level 19 this is many seconds of work, of which the test sees only the start. Its bundle comes first, so no
     * other is finished by then. */
    blob slow = scratch_compressible(s, 1, 64 << 20);
    scratch_write(s, "in/0-slow", slow.data, slow.size);

    static const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        signal(signals[i], SIG_DFL); /* a shell's background job starts with SIGINT ignored */
        channel *terminal = open_terminal(s);
        process *child = START_ON(s, terminal, "pack", "in", "-o", "dist", "--level", "19", "--threads", "2");
        read_until(terminal, "\r[");
        check_exit(process_stop(child, signals[i]), 1);
        read_until(terminal, "cancelled");
        process_must(s, ARGV("diff", "-r", "dist", "before"), NULL);
    }
}

/* Its stdout and stderr both go to the file "out". */
#define START_WATCHING(s, ...)                                                                                         \
    process_start(s,                                                                                                   \
                  ARGV("sh", "-c", "exec \"$@\" >out 2>&1", "sh", haul_command(), "load", "--watch", "--from", "game", \
                       __VA_ARGS__),                                                                                   \
                  NULL)

/* By renaming, so that no reload sees half a file. */
static void save(scratch *s, const char *name, const char *text) {
    require(rename(scratch_write_text(s, "unsaved", text), scratch_path(s, "%s", name)) == 0);
}

static void watch_prints_events_until_a_signal(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "game/a.json", "1");
    signal(SIGINT, SIG_DFL);
    process *child = START_WATCHING(s, "a.json", "later.txt");
    assert_contains(await_text(s, "out", "watching"), "1 of 2 assets failed");
    assert_lacks(scratch_read(s, "out").data, "ready  ");
    save(s, "game/a.json", "2");
    await_text(s, "out", "modified  a.json\n");
    save(s, "game/a.json", "[\n?");
    assert_contains(await_text(s, "out", "line 2"), "failed  a.json\n");
    save(s, "game/later.txt", "here");
    await_text(s, "out", "ready  later.txt\n");
    check_exit(process_stop(child, SIGINT), 0);
}

static void watch_prints_json_lines(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "game/a.txt", "a");
    scratch_write_text(s, "game/haul.json", "{\"aliases\": {\"title\": \"a.txt\"}}");
    process *child = START_WATCHING(s, "--json", "--threads", "0", "title");
    await_text(s, "out", "watching");
    save(s, "game/a.txt", "longer");
    await_text(s, "out",
               "{\"event\":\"modified\",\"locator\":\"title\",\"target\":\"a.txt\",\"state\":\"ready\","
               "\"type\":\"text\",\"bundle\":null,\"info\":{\"size\":6},\"error\":null}\n");
    check_exit(process_stop(child, SIGTERM), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_terminal_gets_a_bar_that_is_wiped),
        scratch_test(a_file_gets_no_bar),
        scratch_test(a_json_line_arrives_while_others_load),
        scratch_test(watch_prints_events_until_a_signal),
        scratch_test(watch_prints_json_lines),
        scratch_test(a_signal_cancels_a_pack_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
