#include "support/nginx.h"

#include "support/check.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* One process, which keeps the test's user and writes only below its prefix. */
#define CONFIG                                                                                               \
    "daemon off; master_process off; pid nginx.pid; error_log stderr;\n"                                     \
    "events {}\n"                                                                                            \
    "http {\n"                                                                                               \
    "  log_format brief '$connection $server_protocol $status $request_uri'; access_log access.log brief;\n" \
    "  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;\n"                          \
    "  uwsgi_temp_path temp; scgi_temp_path temp; client_max_body_size 64m;\n"                               \
    "  types { text/html html; application/json json; } default_type application/octet-stream;\n"            \
    "%s}\n"

static void close_socket(void *argument) {
    close(*(int *)argument);
}

/* The socket stays bound, without listening, so that nothing but nginx can take the port in the meantime. */
static int reserve_port(scratch *s) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int *holder = scratch_alloc(s, sizeof *holder);
    *holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(*holder >= 0);
    require(bind(*holder, (struct sockaddr *)&address, size) == 0);
    require(getsockname(*holder, (struct sockaddr *)&address, &size) == 0);
#ifdef SO_REUSEPORT
    require(setsockopt(*holder, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) == 0);
    scratch_defer(s, close_socket, holder);
#else
    close_socket(holder);
#endif
    return ntohs(address.sin_port);
}

static const char *replace(scratch *s, const char *text, const char *old, const char *new) {
    const char *found = strstr(text, old);
    require(found);
    return scratch_format(s, "%.*s%s%s", (int)(found - text), text, new, found + strlen(old));
}

/* The configuration that the manual gives, with only its addresses and paths changed. */
static const char *published_server(scratch *s, int http_port, int https_port, const char *root,
                                    const char *directives) {
    const char *text = scratch_read(s, HAUL_DOCS_DIR "/nginx.conf").data;
    text = replace(s, text, "listen 80;", scratch_format(s, "listen 127.0.0.1:%d reuseport;", http_port));
    text = replace(s, text, "listen 443 ", scratch_format(s, "listen 127.0.0.1:%d reuseport ", https_port));
    for (const char *at = text; (at = strstr(at, "listen ")); at++)
        require(strncmp(at, "listen 127.0.0.1:", strlen("listen 127.0.0.1:")) == 0);
    text = replace(s, text, "/etc/ssl/game/certificate.pem", "certificate.pem");
    text = replace(s, text, "/etc/ssl/game/key.pem", "key.pem");
    return replace(s, text, "root /srv/game;", scratch_format(s, "root \"%s\"; %s", host_path(root), directives));
}

nginx nginx_start(scratch *s, const char *folder, const char *directives) {
    /* Debian keeps it off an ordinary user's PATH. */
    const char *program = access("/usr/sbin/nginx", X_OK) == 0 ? "/usr/sbin/nginx" : "nginx";
    const char *prefix = scratch_mkdir(s, "nginx");
    int http_port = reserve_port(s), https_port = reserve_port(s);
    nginx peer = {
        .http_url = scratch_format(s, "http://127.0.0.1:%d", http_port),
        .https_url = scratch_format(s, "https://127.0.0.1:%d", https_port),
        .ca_file = scratch_path(s, "nginx/certificate.pem"),
        .accepts_put = strstr(process_must(s, ARGV(program, "-V"), NULL).err.data, "http_dav_module") != NULL,
        .owner = s,
    };
    /* With Schannel, this libcurl looks for an address among the names only. */
    const char *names = ON_WINDOWS ? "subjectAltName=DNS:127.0.0.1" : "subjectAltName=IP:127.0.0.1";
    /* Wine now and then misreads an elliptic signature. */
    const char *kind = ON_WINDOWS ? "rsa" : "ec",
               *key = ON_WINDOWS ? "rsa_keygen_bits:2048" : "ec_paramgen_curve:prime256v1";
    process_must(s,
                 ARGV("openssl", "req", "-x509", "-newkey", kind, "-pkeyopt", key, "-nodes", "-days", "2", "-subj",
                      "/CN=haul test", "-addext", names, "-keyout", "nginx/key.pem", "-out", peer.ca_file),
                 NULL);
    directives = scratch_format(s, "%s %s", peer.accepts_put ? "dav_methods PUT DELETE; create_full_put_path on;" : "",
                                directives ? directives : "");
    const char *server = published_server(s, http_port, https_port, scratch_mkdir(s, folder), directives);
    const char *config = scratch_write_text(s, "nginx/nginx.conf", scratch_format(s, CONFIG, server));
    peer.child = process_start(s, ARGV(program, "-p", prefix, "-c", config, "-e", "stderr"), NULL);

    /* It writes this file once it listens. */
    for (int waited_ms = 0; !scratch_exists(s, "nginx/nginx.pid"); waited_ms += 5) {
        if (waited_ms > 30000 || !process_is_running(peer.child))
            check_failed(scratch_format(s, "nginx starts: %s", process_stop(peer.child, SIGKILL).err.data), __FILE__,
                         __LINE__);
        poll(NULL, 0, 5);
    }
    return peer;
}

nginx_traffic nginx_stop(const nginx *peer) {
    process_terminate(peer->child);
    blob log = scratch_read(peer->owner, "nginx/access.log");
    unsigned long *seen = scratch_alloc(peer->owner, log.size * sizeof *seen);
    nginx_traffic traffic = {0};
    for (char *rest = log.data; rest && *rest; traffic.requests++) {
        char *line = strsep(&rest, "\n");
        unsigned long connection = strtoul(line, &line, 10);
        traffic.http2_requests += strncmp(line, " HTTP/2", strlen(" HTTP/2")) == 0;
        size_t index = 0;
        while (index < traffic.connections && seen[index] != connection)
            index++;
        if (index == traffic.connections)
            seen[traffic.connections++] = connection;
    }
    return traffic;
}
