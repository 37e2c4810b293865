// The part of libcurl (7.76 or later) and zlib that Restive uses. A system that runs Swift has both libraries but may
// lack their headers, so it is declared here.
// .ci/check-curl-constants compares these declarations with the real headers.
#ifndef CRESTIVECURL_H
#define CRESTIVECURL_H

#include <stddef.h>
#include <stdint.h>

typedef struct Curl_easy CURL;
typedef struct Curl_multi CURLM;
struct curl_slist;
struct curl_header;

typedef struct {
  int msg;
  CURL *easy_handle;
  union {
    void *whatever;
    int result;
  } data;
} CURLMsg;

// The first members of a longer structure.
typedef struct {
  int age;
  const char *version;
  unsigned version_num;
} curl_version_info_data;

static const int CURLVERSION_FIRST = 0;
static const long CURL_GLOBAL_DEFAULT = 3;
static const int CURLMSG_DONE = 1;
static const int CURLMOPT_PIPELINING = 3;
static const long CURLPIPE_NOTHING = 0;
static const long CURL_HTTP_VERSION_1_1 = 2;
static const int CURLINFO_TEXT = 0;
static const int CURLH_PSEUDO = 16;
static const int CURLINFO_REQUEST_SIZE = 0x20000C;
static const int CURL_SOCKOPT_OK = 0;
static const int CURL_SOCKOPT_ERROR = 1;
static const int CURLMOPT_MAXCONNECTS = 6;
static const int CURLPAUSE_CONT = 0;
static const int CURL_PREREQFUNC_OK = 0;
static const int CURL_PREREQFUNC_ABORT = 1;
static const int CURL_SEEKFUNC_OK = 0;
static const int CURL_SEEKFUNC_FAIL = 1;
static const size_t CURL_ERROR_SIZE = 256;
static const size_t CURL_WRITEFUNC_PAUSE = 0x10000001;
static const size_t CURL_READFUNC_ABORT = 0x10000000;

static const int CURLOPT_WRITEDATA = 10001;
static const int CURLOPT_URL = 10002;
static const int CURLOPT_PROXY = 10004;
static const int CURLOPT_READDATA = 10009;
static const int CURLOPT_ERRORBUFFER = 10010;
static const int CURLOPT_WRITEFUNCTION = 20011;
static const int CURLOPT_READFUNCTION = 20012;
static const int CURLOPT_HTTPHEADER = 10023;
static const int CURLOPT_SSLCERT = 10025;
static const int CURLOPT_KEYPASSWD = 10026;
static const int CURLOPT_HEADERDATA = 10029;
static const int CURLOPT_CUSTOMREQUEST = 10036;
static const int CURLOPT_VERBOSE = 41;
static const int CURLOPT_NOBODY = 44;
static const int CURLOPT_POST = 47;
static const int CURLOPT_CAINFO = 10065;
static const int CURLOPT_FRESH_CONNECT = 74;
static const int CURLOPT_FORBID_REUSE = 75;
static const int CURLOPT_HEADERFUNCTION = 20079;
static const int CURLOPT_HTTP_VERSION = 84;
static const int CURLOPT_SSLCERTTYPE = 10086;
static const int CURLOPT_DEBUGFUNCTION = 20094;
static const int CURLOPT_DEBUGDATA = 10095;
static const int CURLOPT_CAPATH = 10097;
static const int CURLOPT_NOSIGNAL = 99;
static const int CURLOPT_POSTFIELDSIZE_LARGE = 30120;
static const int CURLOPT_SOCKOPTFUNCTION = 20148;
static const int CURLOPT_SOCKOPTDATA = 10149;
static const int CURLOPT_TIMEOUT_MS = 155;
static const int CURLOPT_CONNECTTIMEOUT_MS = 156;
static const int CURLOPT_COPYPOSTFIELDS = 10165;
static const int CURLOPT_SEEKFUNCTION = 20167;
static const int CURLOPT_SEEKDATA = 10168;
static const int CURLOPT_NOPROXY = 10177;
static const int CURLOPT_TCP_KEEPALIVE = 213;
static const int CURLOPT_TCP_KEEPIDLE = 214;
static const int CURLOPT_TCP_KEEPINTVL = 215;
static const int CURLOPT_PINNEDPUBLICKEY = 10230;
static const int CURLOPT_PATH_AS_IS = 234;
static const int CURLOPT_PIPEWAIT = 237;
static const int CURLOPT_ABSTRACT_UNIX_SOCKET = 10264;
static const int CURLOPT_SUPPRESS_CONNECT_HEADERS = 265;
static const int CURLOPT_RESOLVER_START_FUNCTION = 20272;
static const int CURLOPT_RESOLVER_START_DATA = 10273;
static const int CURLOPT_PREREQFUNCTION = 20312;
static const int CURLOPT_PREREQDATA = 10313;
static const int CURLOPT_QUICK_EXIT = 322;

static const int CURLE_OK = 0;
static const int CURLE_UNSUPPORTED_PROTOCOL = 1;
static const int CURLE_COULDNT_RESOLVE_PROXY = 5;
static const int CURLE_COULDNT_RESOLVE_HOST = 6;
static const int CURLE_COULDNT_CONNECT = 7;
static const int CURLE_WEIRD_SERVER_REPLY = 8;
static const int CURLE_HTTP2 = 16;
static const int CURLE_PARTIAL_FILE = 18;
static const int CURLE_OUT_OF_MEMORY = 27;
static const int CURLE_OPERATION_TIMEDOUT = 28;
static const int CURLE_SSL_CONNECT_ERROR = 35;
static const int CURLE_GOT_NOTHING = 52;
static const int CURLE_SEND_ERROR = 55;
static const int CURLE_RECV_ERROR = 56;
static const int CURLE_SSL_CERTPROBLEM = 58;
static const int CURLE_PEER_FAILED_VERIFICATION = 60;
static const int CURLE_SSL_CACERT_BADFILE = 77;
static const int CURLE_SSL_PINNEDPUBKEYNOTMATCH = 90;
static const int CURLE_HTTP2_STREAM = 92;
static const int CURLE_PROXY = 97;
// CURLE_TOO_LARGE, which headers before version 8.6 lack.
enum { RESTIVE_CURLE_TOO_LARGE = 100 };

int curl_global_init(long flags);
curl_version_info_data *curl_version_info(int age);
CURL *curl_easy_init(void);
int curl_easy_setopt(CURL *, int option, ...);
int curl_easy_getinfo(CURL *, int info, ...);
int curl_easy_perform(CURL *);
int curl_easy_pause(CURL *, int mask);
void curl_easy_reset(CURL *);
void curl_easy_cleanup(CURL *);
const char *curl_easy_strerror(int code);
CURLM *curl_multi_init(void);
int curl_multi_setopt(CURLM *, int option, ...);
int curl_multi_add_handle(CURLM *, CURL *);
int curl_multi_remove_handle(CURLM *, CURL *);
int curl_multi_perform(CURLM *, int *running);
int curl_multi_poll(CURLM *, void *extra, unsigned extra_count, int milliseconds, int *ready);
int curl_multi_wakeup(CURLM *);
CURLMsg *curl_multi_info_read(CURLM *, int *remaining);
int curl_multi_cleanup(CURLM *);
struct curl_slist *curl_slist_append(struct curl_slist *, const char *);
void curl_slist_free_all(struct curl_slist *);

// Weak, because versions before 7.83 lack it.
__attribute__((weak)) struct curl_header *curl_easy_nextheader(CURL *, unsigned origin, int request,
                                                               struct curl_header *previous);
static inline int restive_has_header(CURL *h, int origin, int request) {
  return curl_easy_nextheader && curl_easy_nextheader(h, (unsigned)origin, request, NULL);
}

// Swift cannot call variadic functions.
typedef size_t (*restive_data_callback)(char *bytes, size_t size, size_t count, void *context);
typedef int (*restive_seek_callback)(void *context, int64_t offset, int origin);
typedef int (*restive_prereq_callback)(void *context, char *peer, char *local, int peer_port, int local_port);
typedef int (*restive_debug_callback)(CURL *, int kind, char *bytes, size_t count, void *context);
typedef int (*restive_socket_callback)(void *context, int socket, int purpose);
typedef int (*restive_lookup_callback)(void *resolver, void *reserved, void *context);

static inline int restive_set_long(CURL *h, int o, long v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_offset(CURL *h, int o, int64_t v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_pointer(CURL *h, int o, const void *v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_data(CURL *h, int o, restive_data_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_seek(CURL *h, int o, restive_seek_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_prereq(CURL *h, int o, restive_prereq_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_debug(CURL *h, int o, restive_debug_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_socket(CURL *h, int o, restive_socket_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_lookup(CURL *h, int o, restive_lookup_callback v) { return curl_easy_setopt(h, o, v); }
static inline int restive_set_text(CURL *h, int o, const char *v) { return curl_easy_setopt(h, o, v); }
static inline int restive_get_long(CURL *h, int i, long *v) { return curl_easy_getinfo(h, i, v); }
static inline int restive_multi_set_long(CURLM *h, int o, long v) { return curl_multi_setopt(h, o, v); }

#endif
