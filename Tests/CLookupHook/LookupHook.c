#ifdef __linux__
#define _GNU_SOURCE
#include "CLookupHook.h"

#include <dlfcn.h>

static _Atomic(lookup_function) present_lookup = system_lookup;

void set_lookup_hook(lookup_function hook) { present_lookup = hook; }

int system_lookup(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **result) {
  // A sanitizer's own stand-in comes first.
  void *lookup = dlsym(RTLD_DEFAULT, "__interceptor_getaddrinfo");
  return ((lookup_function)(lookup ? lookup : dlsym(RTLD_NEXT, "getaddrinfo")))(name, service, hints, result);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **result) {
  lookup_function lookup = present_lookup;
  return lookup(name, service, hints, result);
}
#endif
