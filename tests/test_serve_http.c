/* What `haul serve` answers, seen through a plain socket. */
#include "test_serve.h"

#include "support/server.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define HASH "0123456789abcdef0123456789abcdef"

typedef struct answer {
    int status;
    const char *headers;
    blob body; /* shorter than its Content-Length if it was cut */
} answer;

static void close_connection(void *connection) {
    fclose(connection);
}

static FILE *connect_to(const served *web) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)web->port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connection >= 0 && connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
    FILE *stream = fdopen(connection, "r");
    require(stream);
    scratch_defer(web->s, close_connection, stream);
    return stream;
}

static FILE *send_on(FILE *connection, const char *line, const char *headers) {
    const char *host = strstr(headers, "Host:") ? "" : "Host: localhost\r\n";
    require(dprintf(fileno(connection), "%s HTTP/1.1\r\n%s%s%s\r\n", line, host, headers, *headers ? "\r\n" : "") > 0);
    return connection;
}

static const char *header_in(scratch *s, answer got, const char *name) {
    const char *start = strstr(got.headers, scratch_format(s, "\n%s: ", name));
    start = start ? start + strlen(name) + 3 : "";
    return scratch_format(s, "%.*s", (int)strcspn(start, "\r"), start);
}

static answer read_headers(scratch *s, FILE *connection) {
    answer got = {.headers = ""};
    for (char line[1024]; fgets(line, sizeof line, connection) && strcmp(line, "\r\n") != 0;)
        got.headers = scratch_format(s, "%s%s", got.headers, line);
    require(strncmp(got.headers, "HTTP/1.1 ", 9) == 0);
    got.status = (int)strtol(got.headers + 9, NULL, 10);
    return got;
}

static answer read_body(scratch *s, FILE *connection, answer got) {
    size_t size = strtoul(header_in(s, got, "Content-Length"), NULL, 10);
    got.body.data = scratch_alloc(s, size + 1);
    got.body.size = fread(got.body.data, 1, size, connection);
    return got;
}

static answer read_answer(scratch *s, FILE *connection) {
    return read_body(s, connection, read_headers(s, connection));
}

static answer ask(const served *web, const char *line, const char *headers) {
    return read_answer(web->s, send_on(connect_to(web), line, headers));
}

static void one_connection_gets_files_ranges_and_heads(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a b#é.txt", "0123456789");
    scratch_write_text(s, "www/empty", "");
    served web = SERVE(s, "www");
    assert_contains(web.url, "http://127.0.0.1:");
    FILE *connection = connect_to(&web);
    static const struct {
        const char *range, *body, *content_range;
        int status;
    } cases[] = {
        {"bytes=2-4", "234", "bytes 2-4/10", 206},
        {"bytes=7-", "789", "bytes 7-9/10", 206},
        {"bytes=-2", "89", "bytes 8-9/10", 206},
        {"bytes=-20", "0123456789", "bytes 0-9/10", 206},
        {"bytes=9-99999999999999999999999", "9", "bytes 9-9/10", 206},
        {"bytes=10-", NULL, "bytes */10", 416},
        {"bytes=-0", NULL, "bytes */10", 416},
        {"bytes=0-1,4-5", "0123456789", "", 200},
        {"bytes=5-2", "0123456789", "", 200},
        {"bytes=", "0123456789", "", 200},
        {"lines=1-2", "0123456789", "", 200},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        answer got = read_answer(
            s, send_on(connection, "GET /a%20b%23%C3%A9.txt?x=1", scratch_format(s, "Range: %s", cases[i].range)));
        assert_int_equal(got.status, cases[i].status);
        assert_string_equal(header_in(s, got, "Content-Range"), cases[i].content_range);
        if (cases[i].body)
            assert_string_equal(got.body.data, cases[i].body);
    }
    answer head = read_headers(s, send_on(connection, "HEAD /a%20b%23%C3%A9.txt", ""));
    assert_string_equal(header_in(s, head, "Content-Length"), "10");
    assert_string_equal(header_in(s, head, "Accept-Ranges"), "bytes");
    assert_int_equal(read_headers(s, send_on(connection, "HEAD /absent", "")).status, 404);
    assert_int_equal(read_answer(s, send_on(connection, "GET //empty", "")).status, 200);
    assert_int_equal(read_answer(s, send_on(connection, "GET /empty", "Range: bytes=0-")).status, 416);
    stop_serving(&web, SIGTERM);
}

static void every_save_gives_a_new_tag(void **state) {
    scratch *s = *state;
    const char *path = scratch_write_text(s, "www/a", "00");
    served web = SERVE(s, "www");
    const char *tag = header_in(s, ask(&web, "GET /a", ""), "ETag");
    for (int save = 1; save <= 8; save++) {
        const char *known = scratch_format(s, "If-None-Match: \"other\", W/%s", tag),
                   *range = scratch_format(s, "Range: bytes=1-\r\nIf-Range: %s", tag),
                   *text = scratch_format(s, "%02d", save);
        assert_true(*tag == '"');
        assert_int_equal(ask(&web, "GET /a", known).status, 304);
        assert_int_equal(ask(&web, "GET /a", range).status, 206);
        assert_int_equal(ask(&web, "GET /a", scratch_format(s, "Range: bytes=1-\r\nIf-Range: W/%s", tag)).status, 200);
        scratch_write_text(s, path, text);
        /* As a tool does that keeps dates. */
        if (save > 4)
            require(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
        assert_string_equal(ask(&web, "GET /a", range).body.data, text);
        answer got = ask(&web, "GET /a", known);
        assert_string_equal(got.body.data, text);
        tag = header_in(s, got, "ETag");
    }
}

static void files_have_their_types_and_only_a_release_is_immutable(void **state) {
    scratch *s = *state;
    static const char *const types[][2] = {{"a.PNG", "image/png"},
                                           {"a.glb", "model/gltf-binary"},
                                           {"a.wasm", "application/wasm"},
                                           {"a.json", "application/json"},
                                           {"a.unknown", "application/octet-stream"},
                                           {"a.cgi", "application/octet-stream"},
                                           {"a.lua", "application/octet-stream"},
                                           {"a.shtml", "text/html"},
                                           {"a-" HASH ".tar", "application/x-tar"}};
    static const char script[] = "#!/bin/sh\n<!--#include file=\"a.json\" -->";
    for (size_t i = 0; i < COUNT_OF(types); i++)
        require(chmod(scratch_write_text(s, scratch_format(s, "www/%s", types[i][0]), script), 0755) == 0);
    scratch_write_text(s, "www/haul.json", "{}");
    scratch_write_text(s, "www/index.html", "<p>");
    write_game(s);
    HAUL(s, 0, "pack", "game", "-o", "www/dist", "--loose");
    served web = SERVE(s, "www");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        answer got = ask(&web, scratch_format(s, "GET /%s", types[i][0]), "");
        assert_string_equal(header_in(s, got, "Content-Type"), types[i][1]);
        assert_string_equal(header_in(s, got, "Cache-Control"), "no-cache");
        assert_string_equal(got.body.data, script);
    }
    assert_string_equal(ask(&web, "GET /", "").body.data, "<p>");
    char *names = process_must(s, ARGV("find", "www/dist", "-type", "f", "-printf", "%P\n"), NULL).out.data;
    assert_contains(names, "loose/");
    for (char *name; *(name = strsep(&names, "\n"));)
        assert_string_equal(header_in(s, ask(&web, scratch_format(s, "GET /dist/%s", name), ""), "Cache-Control"),
                            strcmp(name, "haul.json") == 0 ? "no-cache" : "public, max-age=31536000, immutable");
    assert_string_equal(HAUL(s, 0, "cat", "--from", scratch_format(s, "%s/dist/", web.url), "title.txt").out.data,
                        "title\n");
}

static void a_file_may_be_past_4_gb(void **state) {
    scratch *s = *state;
    int file = open(scratch_write_text(s, "www/huge", ""), O_WRONLY | O_CLOEXEC);
    require(file >= 0 && pwrite(file, "end", 3, 5000000000) == 3 && close(file) == 0);
    served web = SERVE(s, "www");
    answer got = ask(&web, "GET /huge", "Range: bytes=5000000000-");
    assert_string_equal(got.body.data, "end");
    assert_string_equal(header_in(s, got, "Content-Range"), "bytes 5000000000-5000000002/5000000003");
    got = read_headers(s, send_on(connect_to(&web), "GET /huge", ""));
    assert_string_equal(header_in(s, got, "Content-Length"), "5000000003");
    stop_serving(&web, SIGTERM);
}

static void a_file_that_is_overwritten_meanwhile_is_cut_short(void **state) {
    scratch *s = *state;
    enum { SIZE = 64 << 20 }; /* more than the sockets hold */
    const char *path = scratch_write_text(s, "www/a", "");
    require(truncate(path, SIZE) == 0);
    served web = SERVE(s, "www");
    FILE *connection = send_on(connect_to(&web), "GET /a", "");
    answer got = read_headers(s, connection);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    require(file >= 0 && pwrite(file, "new", 3, SIZE - 3) == 3 && close(file) == 0);
    assert_true(read_body(s, connection, got).body.size < SIZE);
    await_text(s, "log", "the file changed");
}

static void link_to(scratch *s, const char *target, const char *name) {
    require(symlink(target, scratch_path(s, "%s", name)) == 0);
}

static void nothing_hidden_or_outside_is_served(void **state) {
    scratch *s = *state;
    static const char *const secrets[] = {"secret", "www2/secret", "www/.secret", "www/.git/secret", "www/d/.secret"};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        scratch_write_text(s, secrets[i], "hidden");
    scratch_write_text(s, "www/d/a", "open");
    link_to(s, "d", "www/inside");
    link_to(s, "../secret", "www/out");
    link_to(s, "../www2", "www/beside");
    link_to(s, scratch_root(s), "www/up");
    link_to(s, ".git", "www/git");
    link_to(s, "loop", "www/loop");
    require(ON_WINDOWS || mkfifo(scratch_path(s, "www/pipe"), 0600) == 0);
    served web = SERVE(s, "www");
    assert_string_equal(ask(&web, "GET /inside/a", "").body.data, "open");
    const char *const *paths =
        ARGV("/../secret", "/%2e%2e/secret", "/.%2E/secret", "/d/../../secret", "/d%2f..%2f..%2fsecret", "/d%2Fa",
             "/%252e%252e/secret", "/..%5csecret", "/d%5Ca", "/d\\a", "/d/a%00", "/.secret", "/%2Esecret", "/d/.secret",
             "/.git/secret", "/out", "/beside/secret", "/up/secret", "/git/secret", "/loop", "/pipe", "/d", "/d/", "/",
             "/.git/.haul-changes", scratch_format(s, "/%s/secret", scratch_root(s)), scratch_format(s, "/%09000d", 0));
    for (; *paths; paths++) {
        answer got = ask(&web, scratch_format(s, "GET %s", *paths), "");
        if (got.status != 404 && got.status != 400)
            fail_msg("%s gave %d", *paths, got.status);
        assert_lacks(got.body.data, "hidden");
    }
    stop_serving(&web, SIGTERM);
}

static void it_is_read_only(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a", "old");
    served web = SERVE(s, "www");
    for (const char *const *line = ARGV("PUT /a", "PUT /b", "DELETE /a", "POST /a", "PATCH /a"); *line; line++)
        assert_int_equal(ask(&web, *line, "Content-Length: 0").status, 405);
    HAUL_WITH(s, (&(process_options){.input = "new", .input_size = 3}), 1, "put", scratch_format(s, "%s/a", web.url));
    assert_string_equal(scratch_read(s, "www/a").data, "old");
    assert_false(scratch_exists(s, "www/b"));
}

static void only_known_hosts_are_answered(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a", "a");
    served web = SERVE(s, "www", "--allow-host", "studio.test");
    for (const char *const *host = ARGV("LOCALHOST:1", "127.0.0.2", "[::1]:80", "192.0.2.7:8000", "Studio.test:9");
         *host; host++)
        assert_int_equal(ask(&web, "GET /a", scratch_format(s, "Host: %s", *host)).status, 200);
    for (const char *const *host = ARGV("other.test", "localhost.other.test", "127.0.0.1.other.test", "studio.test.x",
                                        "localhost:1@other.test", "[::1", "[", "");
         *host; host++)
        for (const char *const *line = ARGV("GET /a", "GET /.haul-changes"); *line; line++)
            assert_int_equal(ask(&web, *line, scratch_format(s, "Host: %s", *host)).status, 403);
    assert_int_equal(ask(&web, "GET /a", "X-Not-A-Host: localhost").status, 403);
    await_text(s, "log", "--allow-host");
}

static void only_a_named_origin_gets_cors(void **state) {
    scratch *s = *state;
    static const char from_a_page[] = "Origin: http://page.test\r\nAccess-Control-Request-Method: GET";
    scratch_write_text(s, "www/a", "a");
    served web = SERVE(s, "www");
    for (const char *const *line = ARGV("GET /a", "OPTIONS /a", "GET /absent", "GET /.haul-changes"); *line; line++)
        assert_lacks(ask(&web, *line, from_a_page).headers, "Access-Control");
    stop_serving(&web, SIGTERM);
    web = SERVE(s, "www", "--cors", "http://localhost:5173/");
    for (const char *const *line = ARGV("GET /a", "OPTIONS /a", "GET /absent"); *line; line++)
        assert_string_equal(header_in(s, ask(&web, *line, from_a_page), "Access-Control-Allow-Origin"),
                            "http://localhost:5173");
    assert_contains(header_in(s, ask(&web, "OPTIONS /a", from_a_page), "Access-Control-Allow-Headers"), "If-Range");
    assert_contains(header_in(s, ask(&web, "GET /a", from_a_page), "Access-Control-Expose-Headers"), "Content-Range");
}

static void the_log_has_no_queries_control_characters_or_polls(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a", "abc");
    signal(SIGINT, SIG_DFL); /* a shell's background job starts with SIGINT ignored */
    served web = SERVE(s, "www");
    assert_int_equal(ask(&web, "GET /.haul-changes", "").status, 200);
    for (const char *const *line =
             ARGV("GET /\033[2J?token", "GET /%1B[2J?token", "GET x?token", "BREW /?token", "OPTIONS *", "GET *",
                  "GET http://other.test/a?token", "GET /\xC2\x9B", "GET /a?token");
         *line; line++)
        (void)fgetc(send_on(connect_to(&web), *line, "")); /* some get no answer, only an end */
    await_text(s, "log", "127.0.0.1 GET /a 200 3 B\n");
    await_text(s, "log", "GET /%1B[2J 404");
    await_text(s, "log", "400; the request is malformed");
    const char *log = stop_serving(&web, SIGINT);
    for (const char *const *part = ARGV("token", "\033", "\x9B", "changes"); *part; part++)
        assert_lacks(log, *part);
}

/* Only lower bounds, which a busy machine cannot break. */
static void a_slow_link_is_shared_and_delays_answers(void **state) {
    scratch *s = *state;
    blob content = scratch_random(s, 1, 100000);
    scratch_write(s, "www/a", content.data, content.size);
    served web = SERVE(s, "www", "--latency", "150", "--bandwidth", "8 Mbit/s");
    uint64_t start = clock_ms();
    FILE *connections[3];
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        connections[i] = send_on(connect_to(&web), "GET /a", "");
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        assert_memory_equal(read_answer(s, connections[i]).body.data, content.data, content.size);
    assert_true(clock_ms() - start >= 150 + 300 - 10);
}

static void bandwidth_is_read_as_people_type_it(void **state) {
    scratch *s = *state;
    scratch_mkdir(s, "www");
    static const char *const rates[][2] = {{"10Mbit", "10"},      {"10mbps", "10"},  {"10Mb/s", "10"},
                                           {"1.5MB/s", "12"},     {"500 kBps", "4"}, {"1Gbit", "1000"},
                                           {"125000", "1"},       {"1M", "8.38861"}, {"1MiB", "8.38861"},
                                           {"56KBit/s", "0.056"}, {"2mbyte", "16"}};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        served web = SERVE(s, "www", "--bandwidth", rates[i][0]);
        assert_contains(stop_serving(&web, SIGTERM), scratch_format(s, "share %s Mbit/s", rates[i][1]));
    }
    for (const char *const *rate = ARGV("", "fast", "0", "-1M", "1e3", "nan", "1Mx", "10 Mbit/h", "M"); *rate; rate++)
        assert_contains(HAUL(s, 2, "serve", "www", "--bandwidth", *rate).err.data, "10Mbit");
}

static void it_listens_where_it_is_told_or_says_why_not(void **state) {
    scratch *s = *state;
    scratch_write_text(s, "www/a", "a");
    served web = SERVE(s, "www", "--host", "127.0.0.2");
    assert_contains(web.url, "http://127.0.0.2:");
    assert_string_equal(HAUL(s, 0, "cat", "--from", web.url, "a").out.data, "a");
    assert_contains(
        HAUL(s, 1, "serve", "www", "--host", "127.0.0.2", "--port", scratch_format(s, "%d", web.port)).err.data,
        "in use");
    assert_contains(HAUL(s, 1, "serve", "absent").err.data, "absent");
    assert_contains(HAUL(s, 1, "serve", "www/a").err.data, "name a folder");
    HAUL(s, 2, "serve");
    HAUL(s, 2, "serve", "www", "--host", "127.0.0.1:1,127.0.0.1");
    HAUL(s, 2, "serve", "www", "--port", "65536");
    HAUL(s, 2, "serve", "www", "--cors", "http://a\r\nB: c");
    HAUL(s, 2, "serve", "www", "--allow-host", "a:80");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(one_connection_gets_files_ranges_and_heads),
        scratch_test(every_save_gives_a_new_tag),
        scratch_test(files_have_their_types_and_only_a_release_is_immutable),
        scratch_test(a_file_may_be_past_4_gb),
        scratch_test(a_file_that_is_overwritten_meanwhile_is_cut_short),
        scratch_test(nothing_hidden_or_outside_is_served),
        scratch_test(it_is_read_only),
        scratch_test(only_known_hosts_are_answered),
        scratch_test(only_a_named_origin_gets_cors),
        scratch_test(the_log_has_no_queries_control_characters_or_polls),
        scratch_test(a_slow_link_is_shared_and_delays_answers),
        scratch_test(bandwidth_is_read_as_people_type_it),
        scratch_test(it_listens_where_it_is_told_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
