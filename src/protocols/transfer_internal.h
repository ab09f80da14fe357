/* Between the parts of a transfer. Functions need the lock unless they say otherwise. */
#ifndef HAUL_PROTOCOLS_TRANSFER_INTERNAL_H
#define HAUL_PROTOCOLS_TRANSFER_INTERNAL_H

#include "protocols/transfer.h"

static inline haul__transfer *haul__transfer_of(const haul_request *request) {
    return HAUL__CONTAINER(request, haul__transfer, sent);
}

/* Tells the maker, and frees the transfer. */
void haul__transfer_end(haul__transfer *transfer);

/* transfer_ports.c */

void haul__port_wake(const haul__port *port);
/* Gives the transfer a place, if there is one for it. */
bool haul__port_admit(haul__transfer *transfer);
void haul__port_admit_waiting(haul__scheduler *scheduler, haul__port *port);
/* Passes its place on, if it has one. */
void haul__port_dismiss(haul__transfer *transfer);

bool haul__outage_covers(const haul__transfer *transfer);
void haul__outage_note(const haul__transfer *transfer, bool is_down);

/* transfer_answer.c, which needs no lock */

typedef enum haul__verdict { HAUL__VERDICT_FINAL, HAUL__VERDICT_MAY_PASS, HAUL__VERDICT_UNREACHABLE } haul__verdict;

/* Sets `sent` for the next try. */
void haul__answer_prepare(haul__transfer *transfer);
bool haul__answer_can_resume(const haul__transfer *transfer);
/* Corrects how the Protocol says that a try ended, and `error`, by what has arrived. Finishes a complete body. */
haul__verdict haul__answer_judge(haul__transfer *transfer, haul__verdict claimed, haul_error *error);

#endif
