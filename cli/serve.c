#include "command.h"
#include "output.h"
#include "serve_request.h"
#include "system.h"

#include <errno.h>
#include <string.h>

enum { OPTION_HOST = LONG_OPTION, OPTION_PORT, OPTION_ALLOW_HOST, OPTION_CORS, OPTION_LATENCY, OPTION_BANDWIDTH };

enum { DEFAULT_PORT = 8000, LONGEST_LATENCY_MS = 60000, CHECK_EVERY_MS = 20 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

#define LOOPBACK "127.0.0.1"

/* IPv4, since civetweb is commonly built without IPv6. */
typedef struct endpoint {
    const char *host;
    int port;
} endpoint;

static const char *host_value(const arguments *args) {
    if (strcmp(args->value, "localhost") == 0)
        return LOOPBACK;
    if (!is_ip_address(args->value, 4))
        misuse(args, "--host takes one of this machine's IPv4 addresses, or 0.0.0.0 for all, not '%s'", args->value);
    return args->value;
}

/* It goes into a header as it is, and browsers compare it letter by letter. */
static const char *origin_value(const arguments *args) {
    static char origin[300];
    const char *text = args->value, *mark = text + strspn(text, NAME_CHARACTERS "+");
    if (strcmp(text, "*") == 0)
        return text;
    if (mark > text && strncmp(mark, "://", 3) == 0) {
        const char *end = mark + 3 + strspn(mark + 3, NAME_CHARACTERS ":[]");
        if (end > mark + 3 && (!*end || strcmp(end, "/") == 0) &&
            snprintf(origin, sizeof origin, "%.*s", (int)(end - text), text) < (int)sizeof origin)
            return origin;
    }
    misuse(args, "--cors takes an origin such as http://localhost:5173, or '*' for every site, not '%s'", text);
}

static void read_options(arguments *args, served_site *site, endpoint *where) {
    for (int option; (option = next_option(args)) != 0;) {
        switch (option) {
        case OPTION_HOST:
            where->host = host_value(args);
            break;
        case OPTION_PORT:
            where->port = integer_value(args, 0, UINT16_MAX);
            break;
        case OPTION_ALLOW_HOST:
            if (!*args->value || args->value[strspn(args->value, NAME_CHARACTERS)])
                misuse(args, "--allow-host takes a name with no port, such as studio.local, not '%s'", args->value);
            string_list_add(&site->host_names, args->value);
            break;
        case OPTION_CORS:
            site->origin = origin_value(args);
            break;
        case OPTION_LATENCY:
            site->link.latency_ms = integer_value(args, 0, LONGEST_LATENCY_MS);
            break;
        default:
            if (!parse_bandwidth(args->value, &site->link.bytes_per_second))
                misuse(args, "--bandwidth takes a rate such as 10Mbit, 500kbps, 1.5MB/s or 2M, not '%s'", args->value);
        }
    }
    if (args->operand_count != 1 || !*args->operands[0])
        misuse(args, "serve takes one folder, as in: haul serve dist");
    site->folder = args->operands[0];
}

/* civetweb's messages about a request may quote its query, so only those from before the first are shown. */
static int say_startup_message(const struct mg_connection *connection, const char *message) {
    /* On Windows it gives this number with the wrong words. */
    if (!mg_get_thread_pointer(connection))
        say("%s", strstr(message, ": 10048 (") ? "the address is in use" : message);
    return 1;
}

static void *mark_thread(const struct mg_context *context, int kind) {
    (void)kind;
    return mg_get_user_data(context);
}

/* Sets the port, if the system chose it. */
static bool start_server(served_site *site, endpoint *where) {
    char address[sizeof "255.255.255.255:65535"];
    snprintf(address, sizeof address, "%s:%d", where->host, where->port);
    /* A connection keeps its thread while it is open, so idle ones are not kept for long. */
    const char *settings[][2] = {{"listening_ports", address},
                                 {"decode_url", "no"},
                                 {"enable_keep_alive", "yes"},
                                 {"keep_alive_timeout_ms", "5000"},
                                 {"num_threads", "128"},
                                 {"tcp_nodelay", "1"},
                                 {"access_control_allow_origin", ""},
                                 {NULL}};
    const struct mg_callbacks callbacks = {.begin_request = answer_request,
                                           .http_error = answer_malformed,
                                           .log_message = say_startup_message,
                                           .init_thread = mark_thread};
    mg_init_library(0);
    struct mg_context *context = mg_start(&callbacks, site, (const char **)settings);
    struct mg_server_port bound;
    if (!context || mg_get_server_ports(context, 1, &bound) != 1) {
        say("cannot listen on %s; choose another --port, or 0 for any that is free, and check --host", address);
        return false;
    }
    where->port = bound.port;
    return true;
}

static void announce(const served_site *site, const endpoint *where) {
    printf("http://%s:%d/\n", strcmp(where->host, "0.0.0.0") == 0 ? LOOPBACK : where->host, where->port);
    fflush(stdout);
    if (site->link.bytes_per_second > 0)
        say("all connections share %g Mbit/s", site->link.bytes_per_second * 8 / 1e6);
    if (strncmp(where->host, "127.", 4) != 0)
        say("anyone who can reach this machine's port %d can read the folder", where->port);
    say("serving %s; Ctrl-C stops", site->folder);
}

static int run(arguments *args) {
    /* It outlives this function, as do the server's threads: they only read files, and civetweb takes seconds to stop
     * them, so they end with the process. */
    static served_site site;
    site.link.mutex = mutex_create();
    endpoint where = {LOOPBACK, DEFAULT_PORT};
    read_options(args, &site, &where);
    if (!can_list(site.folder)) {
        say("cannot serve %s: %s; name a folder of assets, or a packed release", site.folder, strerror(errno));
        return STATUS_FAILED;
    }
    change_log_open(&site.changes, site.folder);
    catch_interruptions();
    ignore_broken_pipes();
    if (!start_server(&site, &where))
        return STATUS_FAILED;
    announce(&site, &where);
    while (!is_interrupted() && output_is_good())
        pause_for(CHECK_EVERY_MS * MILLISECOND);
    return STATUS_OK;
}

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"host", required_argument, NULL, OPTION_HOST},
    {"port", required_argument, NULL, OPTION_PORT},
    {"allow-host", required_argument, NULL, OPTION_ALLOW_HOST},
    {"cors", required_argument, NULL, OPTION_CORS},
    {"latency", required_argument, NULL, OPTION_LATENCY},
    {"bandwidth", required_argument, NULL, OPTION_BANDWIDTH},
    {0},
};

const command serve_command = {
    .name = "serve",
    .summary = "Serve a folder or a release over HTTP while you develop",
    .help = "Usage: haul serve [OPTION...] DIR\n"
            "\n"
            "Serves DIR, read-only and without its dot-files, and prints the URL. Requests are\n"
            "logged on stderr. A game that watches the URL reloads what is saved in DIR.\n"
            "\n"
            "Options:\n"
            "  --port N           The port; 0 picks a free one (8000)\n"
            "  --host ADDRESS     Where to listen; 0.0.0.0 lets other devices in (127.0.0.1)\n"
            "  --allow-host NAME  A name that clients may use, beside addresses and localhost\n"
            "  --cors ORIGIN      Let pages of this origin read the files\n"
            "  --latency MS       Delay each answer by this many milliseconds\n"
            "  --bandwidth RATE   Share this among all connections: 10Mbit, 500kB/s, 2M\n"
            "\n"
            "Examples:\n"
            "  haul serve assets\n"
            "  haul serve dist --latency 80 --bandwidth 10Mbit\n"
            "  haul serve assets --host 0.0.0.0 --port 9000\n",
    .options = options,
    .run = run,
};
