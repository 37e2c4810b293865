#if os(Linux)
  import CRestiveCurl

  /// Decompresses a gzip or deflate body as it arrives, and knows whether it has reached a proper end.
  final class Inflater {
    /// Owned here. zlib remembers the stream's address, so it lives on the heap.
    private let stream: UnsafeMutablePointer<restive_z_stream> = .allocate(capacity: 1)
    /// Owned here.
    private let output: UnsafeMutableBufferPointer<UInt8> = .allocate(capacity: 64 << 10)
    private(set) var isMidStream: Bool = false
    private let mayBeBare: Bool
    private var hasBegun: Bool = false

    /// Some servers send `deflate` without its zlib wrapper (RFC 9110, section 8.4.1.2).
    init(mayBeBare: Bool) {
      self.mayBeBare = mayBeBare
      stream.initialize(to: restive_z_stream())
    }

    deinit {
      restive_inflate_end(stream)
      stream.deallocate()
      output.deallocate()
    }

    /// Returns whether the bytes were valid. The pieces are good only during the call of `receive`.
    func inflate(_ bytes: UnsafeRawBufferPointer, into receive: (UnsafeRawBufferPointer) -> Void) -> Bool {
      guard let first = bytes.first else { return true }
      if !exchange(&hasBegun, with: true) {
        // As the start of a bare stream, gzip's first byte would be invalid, and zlib's a block with stray padding.
        let isWrapped = first == 0x1F || first & 0x8F == 8
        // If this fails, so does each call of `inflate`.
        restive_inflate_init(stream, mayBeBare && !isWrapped ? 1 : 0)
      }
      stream.pointee.next_in = bytes.assumingMemoryBound(to: UInt8.self).baseAddress
      stream.pointee.avail_in = UInt32(bytes.count)
      repeat {
        stream.pointee.next_out = output.baseAddress
        stream.pointee.avail_out = UInt32(output.count)
        let result = restive_inflate(stream, RESTIVE_Z_NO_FLUSH)
        guard [RESTIVE_Z_OK, RESTIVE_Z_STREAM_END, RESTIVE_Z_BUF_ERROR].contains(result) else { return false }
        receive(UnsafeRawBufferPointer(start: output.baseAddress, count: output.count - Int(stream.pointee.avail_out)))
        isMidStream = result != RESTIVE_Z_STREAM_END
        // A gzip body may be several streams in a row.
        if !isMidStream { restive_inflate_reset(stream) }
      } while stream.pointee.avail_in > 0 || (isMidStream && stream.pointee.avail_out == 0)
      return true
    }
  }
#endif
