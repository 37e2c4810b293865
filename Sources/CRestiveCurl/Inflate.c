#include "CRestiveInflate.h"

int inflateInit2_(restive_z_stream *, int window_bits, const char *version, int size);
int inflate(restive_z_stream *, int flush);
int inflateReset(restive_z_stream *);
int inflateEnd(restive_z_stream *);

// The largest window: negative for no wrapper, or plus 32 to accept both the gzip and the zlib wrapper.
int restive_inflate_init(restive_z_stream *s, int is_bare) {
  return inflateInit2_(s, is_bare ? -15 : 15 + 32, "1", (int)sizeof *s);
}
int restive_inflate(restive_z_stream *s, int flush) { return inflate(s, flush); }
int restive_inflate_reset(restive_z_stream *s) { return inflateReset(s); }
int restive_inflate_end(restive_z_stream *s) { return inflateEnd(s); }
