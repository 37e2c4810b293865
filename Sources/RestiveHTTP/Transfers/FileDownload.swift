import Foundation

/// Writes answers to a partial file, and resumes it by RFC 9110, section 14.
///
/// It runs on a dispatch queue of its own, because writing to disk blocks.
actor FileDownload: BodySink {
  private let executor: QueueExecutor = QueueExecutor()
  private let destination: URL
  private let request: PreparedRequest
  private let onProgress: (@Sendable (TransferProgress) -> Void)?
  private var part: PartialFile?
  private var isWhole: Bool = false

  init(to destination: URL, request: PreparedRequest, options: RequestOptions) {
    self.destination = destination
    self.request = request
    onProgress = options.onDownloadProgress
  }

  nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

  private var canResume: Bool { request.method == .get && request.headers["Range"] == nil }

  func prepare(_ wire: PreparedRequest) throws -> PreparedRequest {
    var wire = wire
    // Ranges count the bytes of the compressed form, which is not what is written.
    wire.headers["Accept-Encoding"] = wire.headers["Accept-Encoding"] ?? "identity"
    if canResume, let point = try withPart(sent: false, \.resumePoint) {
      wire.headers["Range"] = "bytes=\(point.offset)-"
      wire.headers["If-Range"] = point.validator
    }
    return wire
  }

  func receive(_ answer: TransportResponse, to sent: PreparedRequest) async throws {
    isWhole = false
    let (start, total) = try begin(answer, to: sent)
    var length = start
    while let piece = try await answer.body.next() {
      try withPart { try $0.append(piece) }
      length += Int64(piece.count)
      onProgress?(TransferProgress(completedBytes: length, totalBytes: total))
    }
    guard total == nil || total == length else {
      throw TransportError(.connectionLost, request: sent, reason: "The server sent only part of the file")
    }
    isWhole = true
  }

  /// Puts the file in place. `body` is what an interceptor answered, if the network was not asked.
  func complete(with body: Data, ticket: RequestTicket) throws {
    try withPart {
      if !isWhole {
        try $0.restart(validator: nil)
        try $0.append(body)
      }
      try $0.synchronize()
    }
    try ticket.beginCommit()
    try withPart { try $0.moveIntoPlace() }
    part = nil
  }

  func abandon(keepingPart: Bool) {
    if !keepingPart { try? part?.restart(validator: nil) }
    part = nil
  }

  /// Positions the file for an answer, and returns where its body starts and how long the file will be.
  private func begin(_ answer: TransportResponse, to sent: PreparedRequest) throws -> (start: Int64, total: Int64?) {
    let validator = canResume ? Self.validator(in: answer.headers) : nil
    guard answer.status == 206, canResume else {
      try withPart { try $0.restart(validator: validator) }
      return (0, answer.expectedLength(for: sent.method))
    }
    // "bytes 100-199/200"
    let numbers = (answer.headers["Content-Range"] ?? "").split { !$0.isNumber }.compactMap { Int64($0) }
    guard let point = try withPart(\.resumePoint), numbers.count >= 2, numbers[0] == point.offset,
      validator == nil || validator == point.validator
    else {
      try withPart { try $0.restart(validator: nil) }
      throw TransportError(
        .connectionLost, request: sent, reason: "The server's range does not continue the partial file, now discarded")
    }
    try withPart { try $0.truncate(to: point.offset) }
    return (point.offset, numbers.dropFirst(2).first)
  }

  /// What `If-Range` accepts: a strong entity tag, or else a date if there is no tag at all.
  private static func validator(in headers: HTTPHeaders) -> String? {
    guard headers["Content-Encoding"] == nil else { return nil }
    guard let tag = headers["ETag"] else { return headers["Last-Modified"] }
    return tag.hasPrefix("W/") ? nil : tag
  }

  private func withPart<T>(sent: Bool = true, _ body: (PartialFile) throws -> T) throws -> T {
    do {
      let open = try part ?? PartialFile(for: destination, source: request.location.text)
      part = open
      return try body(open)
    } catch {
      throw TransportError(
        .fileAccess, request: request, reason: "\(destination.path) cannot be written (\(error))",
        mayHaveReachedServer: sent, underlying: error)
    }
  }
}

private final class QueueExecutor: SerialExecutor {
  private let queue: DispatchQueue = DispatchQueue(label: "restive.download")

  func enqueue(_ job: consuming ExecutorJob) {
    let job = UnownedJob(job)
    queue.async { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
  }
}
