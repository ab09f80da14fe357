/* Between server.c, which keeps the connections, scripts and log, and server_reply.c, which speaks HTTP. */
#ifndef TESTS_SERVER_INTERNAL_H
#define TESTS_SERVER_INTERNAL_H

#include "support/server.h"

/* Answers one request. False if the connection cannot carry another. `carried` counts its bytes of bodies. */
bool server_answer(server *web, const char *folder, int peer, size_t *carried);

/* True, and counted, if the server is down. */
bool server_refuses(server *web);
void server_count_body(server *web, size_t size);

/* Logs a copy of the request, and returns its scripted reply, and the one for a path with no file. */
reply server_admit(server *web, const request *incoming, reply *if_unknown);

/* Waits for server_release. False if the peer went first. */
bool server_hold(server *web, int peer);

/* Waits for `ms`. False if the peer went first. */
bool server_pause(int peer, int ms);

#endif
