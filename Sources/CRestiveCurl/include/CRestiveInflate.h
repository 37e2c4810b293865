// Decompression by zlib. libcurl can do this itself, but takes a gzip stream that stops early for a whole one.
#ifndef CRESTIVEINFLATE_H
#define CRESTIVEINFLATE_H

typedef struct {
  const unsigned char *next_in;
  unsigned avail_in;
  unsigned long total_in;
  unsigned char *next_out;
  unsigned avail_out;
  unsigned long total_out;
  const char *msg;
  void *state, *zalloc, *zfree, *opaque;
  int data_type;
  unsigned long adler, reserved;
} restive_z_stream;

static const int RESTIVE_Z_OK = 0;
static const int RESTIVE_Z_STREAM_END = 1;
static const int RESTIVE_Z_BUF_ERROR = -5;
static const int RESTIVE_Z_NO_FLUSH = 0;

// Named apart from zlib's own declarations, so that an app can import both.
int restive_inflate_init(restive_z_stream *, int is_bare);
int restive_inflate(restive_z_stream *, int flush);
int restive_inflate_reset(restive_z_stream *);
int restive_inflate_end(restive_z_stream *);

#endif
