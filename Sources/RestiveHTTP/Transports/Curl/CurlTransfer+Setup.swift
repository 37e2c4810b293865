#if os(Linux)
  import CRestiveCurl
  import Foundation

  extension CurlTransfer {
    /// Sets the handle's options. libcurl copies each string.
    func configure() throws {
      let (request, options) = (channel.request, channel.options)
      try set(CURLOPT_URL, request.location.text)
      try set(CURLOPT_PATH_AS_IS, 1)
      try set(CURLOPT_NOSIGNAL, 1)
      try set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1)
      try check(restive_set_pointer(handle, CURLOPT_ERRORBUFFER, errorText))
      // Lets a cancelled transfer leave a slow name lookup behind. Versions before 7.87 lack it, and wait.
      let quickExit = restive_set_long(handle, CURLOPT_QUICK_EXIT, 1)
      if quickExit != CURLE_UNKNOWN_OPTION { try check(quickExit) }
      if let proxy = options.proxy {
        try set(CURLOPT_PROXY, proxy.absoluteString)
        // Or else `no_proxy` in the environment would send requests past it.
        try set(CURLOPT_NOPROXY, "")
      }
      if request.location.origin.isSecure { try configureTLS(options) }
      try configureCallbacks()
      try configureMethodAndBody(request)
      try configureHeaders(request)
    }

    private func configureMethodAndBody(_ request: PreparedRequest) throws {
      if request.method == .get { return }
      if request.method == .head { return try set(CURLOPT_NOBODY, 1) }
      try set(CURLOPT_CUSTOMREQUEST, request.method.rawValue)
      guard let body = request.body ?? (request.method.sendsParametersInBody ? PreparedBody(Data()) : nil) else {
        return
      }
      try set(CURLOPT_POST, 1)
      try check(restive_set_offset(handle, CURLOPT_POSTFIELDSIZE_LARGE, body.length))
      // A small body given up front leaves in the same packet as the headers.
      if let data = body.smallData, !data.isEmpty {
        try check(data.withUnsafeBytes { restive_set_pointer(handle, CURLOPT_COPYPOSTFIELDS, $0.baseAddress) })
      }
    }

    private func configureHeaders(_ request: PreparedRequest) throws {
      func append(_ line: String) throws {
        guard let list = curl_slist_append(headerList, line) else { return try check(CURLE_OUT_OF_MEMORY) }
        headerList = list
      }
      // To libcurl, "Name;" is an empty value and "Name:" turns off a header of its own.
      for field in request.headers {
        try append(field.value.utf8.trimmed.isEmpty ? field.name + ";" : field.name + ": " + field.value)
      }
      if request.headers["Accept-Encoding"] == nil { try append("Accept-Encoding: gzip") }
      if request.method != .get {
        for name in ["Expect", "Content-Type"] where request.headers[name] == nil { try append(name + ":") }
      }
      try check(restive_set_pointer(handle, CURLOPT_HTTPHEADER, UnsafeRawPointer(headerList)))
    }

    private func configureTLS(_ options: TransportOptions) throws {
      // Wait to learn whether a connection being opened speaks HTTP/2, before opening more.
      try set(CURLOPT_PIPEWAIT, 1)
      if let anchors = options.trust.anchorsFile {
        try set(CURLOPT_CAINFO, anchors.path)
        try check(restive_set_pointer(handle, CURLOPT_CAPATH, nil))
      }
      if let pins = options.trust.publicKeyPins {
        try set(CURLOPT_PINNEDPUBLICKEY, "sha256//" + pins.joined(separator: ";sha256//"))
      }
      if let certificate = options.clientCertificate {
        try set(CURLOPT_SSLCERT, certificate.file.path)
        try set(CURLOPT_SSLCERTTYPE, "P12")
        try set(CURLOPT_KEYPASSWD, certificate.password)
      }
    }

    /// The context is this object, unretained: the engine keeps it until the handle has been reset.
    private func configureCallbacks() throws {
      let context = Unmanaged.passUnretained(self).toOpaque()
      for option in [CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_PREREQDATA] {
        try check(restive_set_pointer(handle, option, context))
      }
      try check(
        restive_set_data(handle, CURLOPT_HEADERFUNCTION) { bytes, _, count, context in
          transfer(at: context).receive(headerLine: UnsafeRawBufferPointer(start: bytes, count: count)) ? count : 0
        })
      try check(
        restive_set_data(handle, CURLOPT_WRITEFUNCTION) { bytes, _, count, context in
          transfer(at: context).receive(body: UnsafeRawBufferPointer(start: bytes, count: count))
        })
      try check(
        restive_set_data(handle, CURLOPT_READFUNCTION) { bytes, size, count, context in
          transfer(at: context).fill(UnsafeMutableRawBufferPointer(start: bytes, count: size * count))
        })
      try check(
        restive_set_seek(handle, CURLOPT_SEEKFUNCTION) { context, offset, origin in
          guard offset == 0, origin == SEEK_SET else { return CURL_SEEKFUNC_FAIL }
          transfer(at: context).rewind()
          return CURL_SEEKFUNC_OK
        })
      try check(
        restive_set_prereq(handle, CURLOPT_PREREQFUNCTION) { context, _, _, _, _ in
          transfer(at: context).willSend() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT
        })
    }

    private func set(_ option: Int32, _ value: Int) throws { try check(restive_set_long(handle, option, value)) }

    private func set(_ option: Int32, _ value: String) throws {
      try check(value.withCString { restive_set_pointer(handle, option, $0) })
    }

    private func check(_ result: Int32) throws {
      guard result != CURLE_OK else { return }
      let detail = String(cString: curl_easy_strerror(result))
      throw channel.failure(.other, "libcurl, which must be 7.80 or later, refused a setting: \(detail)", sent: false)
    }
  }

  private func transfer(at context: UnsafeMutableRawPointer!) -> CurlTransfer {
    Unmanaged<CurlTransfer>.fromOpaque(context).takeUnretainedValue()
  }
#endif
