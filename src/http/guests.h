/* Cuts the server's connections that take too long, or are too many. The library's own timeout is
 * for silence only, and would let a request trickle in for ever. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Guests Guests;
typedef struct Guest Guest;

Guests *guests_start(int64_t patience_ms, size_t most);
void guests_stop(Guests *guests);

/* The socket must stay open until it is removed. */
Guest *guests_add(Guests *guests, int socket);
void guests_remove(Guests *guests, Guest *guest);

/* It is no stranger any more. */
void guests_trust(Guests *guests, Guest *guest);

/* The guest has been admitted, and its time starts anew; or it stands still while we work. */
void guests_await(Guests *guests, Guest *guest);
void guests_serve(Guests *guests, Guest *guest);
