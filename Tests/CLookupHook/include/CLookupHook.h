// Lets tests answer the name lookups of their own process. This is C because the linker shows a function that is
// written in Swift to no library.
#ifndef CLOOKUPHOOK_H
#define CLOOKUPHOOK_H

#include <netdb.h>

typedef int (*lookup_function)(const char *name, const char *service, const struct addrinfo *hints,
                               struct addrinfo **result);

// Has every later call of getaddrinfo go to this function.
void set_lookup_hook(lookup_function hook);

// The system's getaddrinfo.
int system_lookup(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **result);

#endif
